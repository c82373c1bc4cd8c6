"""What a task's other attempts did, to find where a failed one parted from them."""

from collections import Counter
from functools import cached_property

from rl_reward_pipeline.core.facts.operations import Operation
from rl_reward_pipeline.core.facts.steps import StepFacts, facts_of
from rl_reward_pipeline.core.plain_text import shorten
from rl_reward_pipeline.core.trajectory import Task, Trajectory
from rl_reward_pipeline.core.words import words
from rl_reward_pipeline.diagnosis import products
from rl_reward_pipeline.diagnosis.tracing import own_text

_EMPTY = ("None", "")
_NOT_TEXT = (*_EMPTY, "True", "False")  # JSON spells these otherwise


class OtherAttempts:
    """One for a task, shared by its failed runs. Each part is worked out when first needed."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._passing = [run for run in task if run.succeeded]
        self._steps: dict[str, list[StepFacts]] = {}
        self.count = len(task) - 1

    def steps_of(self, run: Trajectory) -> list[StepFacts]:
        if run.id not in self._steps:
            self._steps[run.id] = facts_of(run)
        return self._steps[run.id]

    @cached_property
    def passing_words(self) -> set[str]:
        return {word for step in self._passing_steps for word in words(own_text(step))}

    @cached_property
    def repeatable(self) -> float:
        """The share of this task's commands that change something and that recur word for word.

        A command can be written in many ways, so its absence elsewhere says only this much.
        """
        counts = [count for (_, command), count in self._makers.items() if command]
        return sum(count for count in counts if count > 1) / (sum(counts) or 1)

    def share_making(self, change: Operation) -> float:
        """Of the attempts besides one that made this very call, the share that did too."""
        return max(0, self._makers[_identity(change)] - 1) / (self.count or 1)

    def passed_with(self, change: Operation) -> bool:
        """Whether a passing attempt made this very call, and it went through."""
        return change.text in self._good_changes

    def departure(self, change: Operation) -> tuple[str, str] | None:
        """Where attempts passed and none made this call: a phrase, and the text that differs."""
        if not self._passing or change.text in self._passing_calls:
            return None
        if products.is_free_text(change):
            return "made a call that no passing attempt made word for word", change.tool
        tool = shorten(change.tool, 80)
        if (used := self._passing_values.get(change.tool)) is None:
            return f"called {tool}, which no passing attempt did", change.tool
        if differing := [value for value in change.values if value not in used]:
            value = min(differing, key=len)  # an id or an amount, sooner than a message's wording
            shown = "an empty value," if value in _EMPTY else f"“{shorten(value, 80)}”, a value"
            differs = f"{shown} {'which' if value in _EMPTY else 'that'} no passing attempt gave it"
            return f"called {tool} with {differs}", change.tool if value in _NOT_TEXT else value
        return f"called {tool} with values that no passing attempt gave it together", change.tool

    def parts_at(self, steps: list[StepFacts], at: int) -> bool:
        """Whether this step makes the run's first call that no passing attempt made."""
        unlike = (
            position
            for position, step in enumerate(steps[: at + 1])
            if any(call.text not in self._passing_calls for call in products.calls_in(step))
        )
        return bool(self._passing) and next(unlike, None) == at

    def left_undone(self, run: Trajectory) -> str | None:
        """What every passing attempt did and this run never set out to, as a phrase."""
        if not self._passing:
            return None
        tools, files = self._always_done
        calls = [step.call for step in self.steps_of(run) if step.call] if tools or files else []
        if tools := tools - {call.name for step in run.steps for call in step.calls}:
            return f"no call of {shorten(min(tools), 80)}, which every passing attempt made"
        if files := {name for name in files if not any(name in call.text for call in calls)}:
            return f"no call that names {min(files)}, which every passing attempt wrote"
        return None

    def advice(self, step: int) -> str | None:
        if not self._passing:
            return None
        return f"Compare step {step} with the attempt {self._first_passing}, which passed."

    @cached_property
    def _first_passing(self) -> str:
        return shorten(self._passing[0].id, 80)

    @cached_property
    def _passing_steps(self) -> list[StepFacts]:
        return [step for run in self._passing for step in self.steps_of(run)]

    @cached_property
    def _always_done(self) -> tuple[set[str], set[str]]:
        """The tools that changed a record, and the requested files, in every passing attempt."""
        tools, files = [], []
        for run in self._passing:
            steps = self.steps_of(run)
            changes = [change for step in steps for change in products.record_changes(step)]
            written = products.named_in(products.file_drafts(steps), run.prompt)
            tools.append({change.tool for change in changes if not change.sql})
            files.append({products.file_name(draft.name) for draft in written})
            if not tools[-1] and not files[-1]:
                break
        return set.intersection(*tools), set.intersection(*files)

    @cached_property
    def _makers(self) -> Counter[tuple[str, bool]]:
        def made(run: Trajectory) -> set[tuple[str, bool]]:
            return {_identity(one) for s in self.steps_of(run) for one in products.changes_in(s)}

        return Counter(identity for run in self._task for identity in made(run))

    @cached_property
    def _passing_calls(self) -> set[str]:
        return {call.text for step in self._passing_steps for call in products.calls_in(step)}

    @cached_property
    def _good_changes(self) -> set[str]:
        steps = (step for step in self._passing_steps if not step.failed)
        return {change.text for step in steps for change in products.changes_in(step)}

    @cached_property
    def _passing_values(self) -> dict[str, set[str]]:
        """By tool."""
        values: dict[str, set[str]] = {}
        for step in self._passing_steps:
            for change in products.changes_in(step):
                values.setdefault(change.tool, set()).update(change.values)
        return values


def _identity(change: Operation) -> tuple[str, bool]:
    return change.text, products.is_free_text(change)
