"""Shell heredocs: where one ends, and whether a block does nothing but write one file."""

import re
from collections.abc import Sequence

_OPENER = re.compile(r"""(?<!<)<<-? *\\?(["']?)([A-Za-z_][\w-]*)\1""")
_FILE = r"""["']?([^\s"'<>|;&]+)["']?"""
_WRITER = re.compile(rf"(?:sudo )?cat ?> ?{_FILE}|(?:cat ?\| ?)?(?:sudo )?tee {_FILE}(?: ?> ?\S+)?")
_HOUSEKEEPING = re.compile(r"#.*|(?:sudo )?(?:mkdir|chmod) [^;|&]*|")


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
    rest_of_line, *after = script[opener.end() :].split("\n")
    *before, start_of_line = script[: opener.start()].split("\n")
    *earlier, command = f"{start_of_line} {rest_of_line}".split("&&")
    writer = _WRITER.fullmatch(" ".join(command.split()))
    if writer is None:
        return None
    end = next((i for i, line in enumerate(after) if line.strip() == opener[2]), len(after))
    others = (part for line in (*before, *earlier, *after[end + 1 :]) for part in line.split("&&"))
    if not all(_HOUSEKEEPING.fullmatch(other.strip()) for other in others):
        return None
    return writer[1] or writer[2], "\n".join(after[:end])
