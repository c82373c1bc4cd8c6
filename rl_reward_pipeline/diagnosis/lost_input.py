"""A file that the run was given and then lost, and the step that came between."""

import re
from collections.abc import Iterator, Sequence

from rl_reward_pipeline.core.facts.steps import StepFacts
from rl_reward_pipeline.diagnosis.products import Draft, file_name

_MISSING = "No such file"
_FILE = re.compile(r"[\w-]{2,80}\.[a-z][\w-]{0,10}")
_CHANGE_OF_FOLDER = re.compile(r"\bcd +([\w./~-]+)")
_AROUND = 100  # characters from that complaint to the file's name
_NEAR = 5  # steps


def lost_input(steps: Sequence[StepFacts]) -> Draft | None:
    """The step after which a file that the run was given, and had read, was gone."""
    written: set[str] = set()
    read: dict[str, int] = {}  # by a file's name: the last position
    for at, step in enumerate(steps):
        missing = list(_missing(step.result or ""))
        for name in missing:
            seen = read.pop(name, None)
            if seen is not None and (cause := _remover(steps, name, seen, at)) is not None:
                how = (
                    f"ran after step {steps[seen].index} had read {name}, "
                    f"and before step {step.index} found it missing"
                )
                return Draft(cause, name, "", "delete", how)
        written.update(file_name(write.path) for write in step.writes if write.mode != "delete")
        if step.call and not step.failed:
            names = map(file_name, step.call.effect.reads)
            read |= {name: at for name in names if name not in written and name not in missing}
    return None


def _missing(result: str) -> Iterator[str]:
    """The files that the first complaint of a missing one names."""
    if (start := result.find(_MISSING)) >= 0:
        before = re.split(r"\n|\\n", result[max(0, start - _AROUND) : start])[-1]
        after = re.split(r"\n|\\n", result[start : start + _AROUND])[0]
        yield from _FILE.findall(re.sub(r"\\u\w{4}", " ", before + after))


def _remover(steps: Sequence[StepFacts], name: str, seen: int, gone: int) -> int | None:
    """None if the file may only have been sought in the wrong folder."""
    for step in steps[gone + 1 : gone + 1 + _NEAR]:
        result = step.result or ""
        read = step.call and not step.failed and name in map(file_name, step.call.effect.reads)
        if (read or f"/{name}" in result) and name not in _missing(result):
            return None
    if _folders(steps[seen]) != _folders(steps[gone]):
        return None
    stem = name.partition(".")[0]
    for at in range(gone - 1, max(seen, gone - 1 - _NEAR), -1):
        if (call := steps[at].call) and call.effect.may_change and stem in call.text:
            return at
    return None


def _folders(step: StepFacts) -> set[str]:
    return set(_CHANGE_OF_FOLDER.findall(step.call.text)) if step.call else set()
