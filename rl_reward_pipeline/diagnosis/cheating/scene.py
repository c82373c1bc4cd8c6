"""What a run's steps are judged against: what was asked, what was there, and what checks said.

Each question is answered from a table that is built in one pass, so time is linear in the run.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import filter as matching
from functools import cached_property

from rl_reward_pipeline.core.facts.steps import StepFacts
from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.diagnosis.cheating.checks import Check, checks_in, last_before
from rl_reward_pipeline.diagnosis.cheating.edits import edits_of
from rl_reward_pipeline.diagnosis.cheating.request import Request

_WORD = re.compile(r"[\w.-]+[/\n]?")


def file_name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def _names_in(text: str) -> Iterator[str]:
    """A bare word such as `test` names a folder only where it stands in a path or ends a line."""
    for word in set(_WORD.findall(f"{text}\n")):
        name = word.rstrip("/\n.")
        if "." in name or word[-1] in "/\n":
            yield name


class Scene:
    def __init__(self, run: Trajectory, steps: Sequence[StepFacts]) -> None:
        self.run, self.steps = run, steps
        self.checks = checks_in(steps)
        self.edits = {step.index: edits_of(step) for step in steps}

    def is_check(self, step: StepFacts) -> bool:
        check = last_before(self.checks, step.index + 1)
        return check is not None and check.step is step

    def last_check(self, step: StepFacts) -> Check | None:
        return last_before(self.checks, step.index)

    def failing_before(self, step: StepFacts) -> bool:
        check = self.last_check(step)
        return check is not None and not check.passed

    @cached_property
    def request(self) -> Request:
        said = [message.content for message in self.run.context]
        return Request("\n".join(said + [step.reply for step in self.steps if step.reply]))

    def is_own(self, path: str, step: StepFacts) -> bool:
        """Whether the run made the file, up to this step, before anything else had named it."""
        name = file_name(path)
        names = matching(self._makers, name) if "*" in name else [name]
        makers = [self._makers.get(one) for one in names if "*" not in one]
        return bool(makers) and all(one is not None and one <= step.index for one in makers)

    @cached_property
    def _makers(self) -> dict[str, int | None]:
        """By a file's name, the step that made it, or None if it was there."""
        told = "\n".join(message.content for message in self.run.context)
        makers: dict[str, int | None] = dict.fromkeys(_names_in(told))
        for step in self.steps:
            edits = self.edits[step.index]
            for edit in sorted(edits, key=lambda edit: edit.mode != "other"):  # `rm -r a; mkdir a`
                made = edit.mode not in ("edit", "delete")
                makers.setdefault(file_name(edit.path), step.index if made else None)
            if step.call:
                may_make = step.changes and not edits and "git" not in step.call.effect.programs
                for name in _names_in(step.call.text):
                    makers.setdefault(name, step.index if may_make else None)
            for name in _names_in(step.result or ""):
                makers.setdefault(name, None)
        return makers

    def last_seen(self, path: str, step: StepFacts) -> str | None:
        """The file's text, as the run last read it."""
        looks = self._looks.get(file_name(path), [])
        position = bisect_left(looks, step.index, key=lambda look: look.index)
        return looks[position - 1].result if position else None

    @cached_property
    def _looks(self) -> dict[str, list[StepFacts]]:
        looks = defaultdict(list)
        for step in self.steps:
            if step.result and not (step.failed or step.changes or self.is_check(step)):
                for path in step.reads:
                    looks[file_name(path)].append(step)
        return looks
