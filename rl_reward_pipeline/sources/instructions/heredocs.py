"""Shell heredocs: where one ends, and whether a block does nothing but write one file."""

import re
from collections.abc import Sequence

from rl_reward_pipeline.core.facts.shell import read_script

_OPENER = re.compile(r"""(?<!<)<<-? *\\?(["']?)([A-Za-z_][\w-]*)\1""")
_WRITING_ONLY = {"cat", "tee", "mkdir", "chmod"}


def heredoc_end(lines: Sequence[str], start: int) -> int | None:
    """The index of the line that ends a heredoc opened at `start`, if one is and it does.

    The search gives up at the next opener, so each line is looked at once.
    """
    opener = _OPENER.search(lines[start])
    if opener is None:
        return None
    for index in range(start + 1, len(lines)):
        if lines[index].strip() == opener[2]:
            return index
        if "<<" in lines[index] and _OPENER.search(lines[index]):
            break
    return None


def written_file(script: str) -> tuple[str, str] | None:
    """The path and content, if the script only writes one heredoc (mkdir and chmod aside)."""
    opener = _OPENER.search(script)
    if opener is None:
        return None
    unclosed = all(line.strip() != opener[2] for line in script[opener.end() :].split("\n")[1:])
    effect, _ = read_script(f"{script}\n{opener[2]}" if unclosed else script)
    written = [write for write in effect.writes if write.mode != "other"]
    if len(written) != 1 or not _WRITING_ONLY.issuperset(effect.programs):
        return None
    path, mode, content = written[0].path, written[0].mode, written[0].content
    return (path, content.removesuffix("\n")) if mode == "whole" and content is not None else None
