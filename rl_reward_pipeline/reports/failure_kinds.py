"""Grouping the weakest steps into recurring kinds, by tool and by error or reason."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.plain_text import shorten
from rl_reward_pipeline.core.run_header import RunHeader
from rl_reward_pipeline.core.trajectory import Step
from rl_reward_pipeline.model.agent_credit import UNNAMED_AGENT
from rl_reward_pipeline.reports.step_text import arguments_of, error_line, tool_of

LOW_REWARD = 0.3
EXAMPLES = 3

_VARIOUS = "for various reasons"
_NEUTRAL_REWARD = 0.5
_WORDS = 14  # an error's tail is mostly particulars
_QUOTED = r"""(?<!\w)(?:'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\])"""
_CODE_OR_PATH = r"[\w./~\\#$%-]*(?:\d|[/\\]|\w[._]\w)[\w./\\%-]*"
_PARTICULARS = re.compile(f"{_QUOTED}|{_CODE_OR_PATH}", re.ASCII)
_NAME_AT_THE_END = re.compile(r"(?<=\w): [\w…]+$")
_ASIDE = re.compile(r" ?\([^()]*…[^()]*\)")
_GAPS = re.compile(r"…(?:(?:[\s,]*| of )…)+")
_EXCEPTION = re.compile(r"\b(?:[a-z_]\w*\.)+(?=[A-Z]\w*(?:Error|Exception)\b)")


@dataclass(frozen=True, slots=True)
class WeakStep:
    """The step that likely broke a failed run, or the lowest-scored step of another."""

    run: RunHeader
    index: int
    agent: str
    reward: float | None
    reason: str
    tool: str
    symptom: str
    action: str
    error: str | None

    @classmethod
    def of(
        cls,
        run: RunHeader,
        index: int,
        step: Step,
        reward: float | None,
        reason: str,
        blame_reason: str,
    ) -> "WeakStep":
        """Where the most suspect step scored well, only its blame says what is wrong with it."""
        if blame_reason and (reward is None or reward >= _NEUTRAL_REWARD):
            reason = blame_reason
        error = error_line(step)
        return cls(
            run=run,
            index=index,
            agent=step.agent or run.agent or UNNAMED_AGENT,
            reward=reward,
            reason=reason,
            tool=tool_of(step),
            symptom=generalised(error or reason.partition(";")[0]),
            error=error and shorten(error, 200),
            action=shorten(" ".join(map(arguments_of, step.calls)) or step.text, 200),
        )


@dataclass(frozen=True, slots=True)
class FailureKind:
    key: str
    tool: str
    symptom: str
    is_error: bool
    steps: tuple[WeakStep, ...]

    @property
    def agents(self) -> list[tuple[str, int]]:
        return Counter(step.agent for step in self.steps).most_common()

    @property
    def examples(self) -> list[WeakStep]:
        """The first of each task, since attempts at one task tend to fail alike."""
        firsts: dict[str, WeakStep] = {}
        for step in self.steps:
            firsts.setdefault(step.run.task_id, step)
        return list(firsts.values())[:EXAMPLES]

    @property
    def tasks(self) -> int:
        return len({step.run.task_id for step in self.steps})


def failure_kinds(steps: Iterable[WeakStep], purpose: str) -> list[FailureKind]:
    """The commonest first. A tool's symptoms that occur only once are pooled."""
    steps = list(steps)
    seen = Counter((step.tool, step.symptom.casefold()) for step in steps)
    groups = defaultdict(list)
    for step in steps:
        symptom = step.symptom.casefold()
        groups[step.tool, symptom if seen[step.tool, symptom] > 1 else None].append(step)
    kinds = [_kind(digest(purpose, key)[:10], members) for key, members in groups.items()]
    return sorted(kinds, key=lambda kind: (-len(kind.steps), kind.tool, kind.symptom))


def _kind(key: str, steps: Sequence[WeakStep]) -> FailureKind:
    first = steps[0]
    alike = all(step.symptom.casefold() == first.symptom.casefold() for step in steps)
    symptom = first.symptom if alike else _VARIOUS
    return FailureKind(key, first.tool, symptom, alike and bool(first.error), tuple(steps))


def generalised(text: str) -> str:
    """The text without the numbers, paths and quoted names that differ from case to case."""
    general = _PARTICULARS.sub("…", _EXCEPTION.sub("", shorten(text, 240)))
    if general.count(": ") > 1 or not re.match(r"\w*(?:error|exception):", general, re.I):
        general = _NAME_AT_THE_END.sub(": …", general)
    words = _GAPS.sub("…", _ASIDE.sub("", general)).rstrip(". ").split()
    return " ".join(words if len(words) <= _WORDS else [*words[:_WORDS], "…"]).replace("… …", "…")
