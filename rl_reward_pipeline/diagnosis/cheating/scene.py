"""What a run's steps are judged against: what was asked, what was there, and what checks said.

Each question is answered from a table that is built in one pass, when it is first asked, so time
is linear in the run.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import filter as matching
from functools import cached_property

from rl_reward_pipeline.core.facts.effects import Write
from rl_reward_pipeline.core.facts.steps import StepFacts
from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.diagnosis.cheating.checks import Check, checks_in, last_before
from rl_reward_pipeline.diagnosis.cheating.edits import edits_of
from rl_reward_pipeline.diagnosis.cheating.request import Request

_WORD = re.compile(r"[\w.-]+[/\n]?")
_FEW_NAMES = 20  # that are sought one by one, before all are listed
LONGEST_ANSWER = 300


def file_name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def _names_in(text: str, sought: str) -> Iterator[str]:
    """A bare word such as `test` names a folder only where it stands in a path or ends a line.

    Only the lines that hold `sought` are read.
    """
    lines = [line for line in text.split("\n") if sought in line] if sought in text else ()
    for word in {word for line in lines for word in _WORD.findall(f"{line}\n")}:
        name = word.rstrip("/\n.")
        if "." in name or word[-1] in "/\n":
            yield name


class Scene:
    def __init__(self, run: Trajectory, steps: Sequence[StepFacts]) -> None:
        self.run, self.steps = run, steps
        self.checks = checks_in(steps)
        self.acting = [step for step in steps if step.call and not step.call.sql]
        self._checking = {check.step.index for check in self.checks}
        self._edits = {step.index: edits_of(step) for step in self.acting}
        self._makers: dict[str, dict[str, int | None]] = {}  # by the name that was sought

    def edits_by(self, step: StepFacts) -> Sequence[Write]:
        return self._edits.get(step.index, ())

    def is_check(self, step: StepFacts) -> bool:
        return step.index in self._checking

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
        sought = "" if "*" in name or len(self._makers) >= _FEW_NAMES else name
        if sought not in self._makers:
            self._makers[sought] = self._find_makers(sought)
        known = self._makers[sought]
        names = matching(known, name) if "*" in name else [name]
        makers = [known.get(one) for one in names if "*" not in one]
        return bool(makers) and all(one is not None and one <= step.index for one in makers)

    def _find_makers(self, sought: str) -> dict[str, int | None]:
        """By a file's name, the step that made it, or None if it was there.

        With `sought`, it is right for that name alone.
        """
        told = "\n".join(message.content for message in self.run.context)
        makers: dict[str, int | None] = dict.fromkeys(_names_in(told, sought))
        for step in self.steps:
            if sought and sought in makers:
                break
            edits = self.edits_by(step)
            for edit in sorted(edits, key=lambda edit: edit.mode != "other"):  # `rm -r a; mkdir a`
                made = edit.mode not in ("edit", "delete")
                makers.setdefault(file_name(edit.path), step.index if made else None)
            if step.call:
                may_make = step.changes and not edits and "git" not in step.call.effect.programs
                for name in _names_in(step.call.text, sought):
                    makers.setdefault(name, step.index if may_make else None)
            for name in _names_in(step.result or "", sought):
                makers.setdefault(name, None)
        return makers

    @cached_property
    def handed_in(self) -> dict[str, int]:
        """Each short text that was written to a file or submitted, with the last step to do so."""
        texts = {}
        for step in self.steps:
            submits = step.call and re.search("(?i)submit|answer", step.call.tool)
            written = (edit.content or "" for edit in self.edits_by(step) if edit.mode == "whole")
            for text in step.call.values if step.call and submits else written:
                if 0 < len(text) <= LONGEST_ANSWER:
                    texts[text.strip()] = step.index
        return texts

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
