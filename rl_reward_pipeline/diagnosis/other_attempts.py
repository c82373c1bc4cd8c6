"""What a task's other attempts did, to find where a failed one parted from them."""

from collections import Counter
from functools import cached_property

from rl_reward_pipeline.core.facts.operations import Operation
from rl_reward_pipeline.core.facts.steps import facts_of
from rl_reward_pipeline.core.plain_text import shorten
from rl_reward_pipeline.core.trajectory import Task, Trajectory
from rl_reward_pipeline.core.words import words
from rl_reward_pipeline.diagnosis.products import record_changes
from rl_reward_pipeline.diagnosis.tracing import own_text

_NOT_TEXT = ("None", "True", "False", "")  # JSON spells these otherwise


class OtherAttempts:
    """One for a task, shared by its failed runs. Each part is worked out when first needed."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._passing = [run for run in task if run.succeeded]
        self._changes: dict[str, list[Operation]] = {}
        self.count = len(task) - 1

    @cached_property
    def passing_words(self) -> set[str]:
        steps = (step for run in self._passing for step in facts_of(run))
        return {word for step in steps for word in words(own_text(step))}

    def share_making(self, change: Operation) -> float:
        """Of the attempts besides one that made this very call, the share that did too."""
        return (self._makers[change.text] - 1) / self.count if self.count else 0.0

    def passed_with(self, change: Operation) -> bool:
        """Whether a passing attempt made this very call, and it went through."""
        return change.text in self._good_changes

    def advice(self, step: int) -> str | None:
        if not self._passing:
            return None
        passed = shorten(self._passing[0].id, 80)
        return f"Compare step {step} with the attempt {passed}, which passed."

    def departure(self, change: Operation) -> tuple[str, str] | None:
        """Where attempts passed and none made this call: a phrase, and the text that differs."""
        if not self._passing or change.text in self._passing_changes:
            return None
        tool = shorten(change.tool or change.text, 80)
        if change.sql:
            return "ran a statement that no passing attempt ran word for word", change.sql
        if (used := self._passing_values.get(change.tool)) is None:
            return f"called {tool}, which no passing attempt did", change.tool
        if differing := [value for value in change.values if value not in used]:
            value = min(differing, key=len)  # an id or an amount, sooner than a message's wording
            differs = f"“{shorten(value, 80)}”, a value that no passing attempt gave it"
            return f"called {tool} with {differs}", change.tool if value in _NOT_TEXT else value
        return f"called {tool} with values that no passing attempt gave it together", change.tool

    def left_out(self, run: Trajectory) -> str | None:
        """A tool with which every passing attempt changed a record, and this run did not."""
        if not self._passing:
            return None
        missing = self._needed_tools and self._needed_tools - self._tools(run)
        return min(missing) if missing else None

    def _tools(self, run: Trajectory) -> set[str]:
        return {change.tool for change in self._changes_in(run) if not change.sql}

    def _changes_in(self, run: Trajectory) -> list[Operation]:
        if run.id not in self._changes:
            steps = facts_of(run)
            self._changes[run.id] = [change for step in steps for change in record_changes(step)]
        return self._changes[run.id]

    @cached_property
    def _needed_tools(self) -> set[str]:
        needed = self._tools(self._passing[0])
        for run in self._passing[1:]:
            needed = needed and needed & self._tools(run)
        return needed

    @cached_property
    def _makers(self) -> Counter[str]:
        made = (
            {change.text for change in changes} for changes in map(self._changes_in, self._task)
        )
        return Counter(text for texts in made for text in texts)

    @cached_property
    def _passing_changes(self) -> dict[str, Operation]:
        return {change.text: change for run in self._passing for change in self._changes_in(run)}

    @cached_property
    def _good_changes(self) -> set[str]:
        steps = (step for run in self._passing for step in facts_of(run) if not step.failed)
        return {change.text for step in steps for change in record_changes(step)}

    @cached_property
    def _passing_values(self) -> dict[str, set[str]]:
        """By tool."""
        values: dict[str, set[str]] = {}
        for change in self._passing_changes.values():
            values.setdefault(change.tool, set()).update(change.values)
        return values
