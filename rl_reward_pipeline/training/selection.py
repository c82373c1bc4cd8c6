"""Which runs may teach a model, and on which side of the split they fall."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from rl_reward_pipeline.core.hashing import bucket
from rl_reward_pipeline.core.trajectory import Message, ScoredRun, Step, StepRow
from rl_reward_pipeline.model.fair_play import unpaid
from rl_reward_pipeline.training.settings import ExportSettings, Split

Row = dict[str, Any]
_HASHES = 10_000
_GREETING_LENGTH = 300


@dataclass(slots=True)
class Selection:
    """The settings of one file's export, and a tally of what it leaves out."""

    settings: ExportSettings
    left_out: Counter[str] = field(default_factory=Counter)
    groups_without_signal: int = 0  # tasks whose attempts give a trainer nothing to compare

    def split_of(self, task: Sequence[ScoredRun]) -> Split:
        """By a hash of the family, so that a task keeps its side as the history grows."""
        lot = bucket(min(run.trajectory.family_id for run in task), _HASHES, "split")
        return "test" if lot < self.settings.test_share * _HASHES else "train"

    def is_good(self, scored: ScoredRun, row: StepRow) -> bool:
        """A person's label decides, and otherwise the reward."""
        if row.step_index in scored.verdicts:
            return scored.verdicts[row.step_index]
        return row.reward is not None and row.reward >= self.settings.good_at

    def why_unlabelled(self, scored: ScoredRun, row: StepRow, characters: int) -> str | None:
        """`characters` is the length of the run's text up to this step."""
        if row.reward is None:
            return "steps with no reward"
        if characters > self.settings.max_characters:
            return "steps past max_characters"
        if scored.flags and row.step_index not in scored.verdicts and self.is_good(scored, row):
            return "good steps of runs that cheated"
        return None

    def trusted(self, task: Sequence[ScoredRun], *, judged: bool = False) -> list[ScoredRun]:
        """The runs that may become labels; with `judged`, only those whose outcome may.

        A canned greeting is moved into the prompt, so take a step's index from its row.
        """
        kept, greetings = [], Counter(map(_greeting, task))
        for scored in task:
            greeting = _greeting(scored)
            canned = greeting is not None and greetings[greeting] >= min(2, len(task))
            own = _with_greeting_as_prompt(scored) if canned else scored
            if reason := _distrust(own, judged):
                self.left_out[reason] += 1
            else:
                self.left_out["canned greetings"] += canned
                kept.append(own)
        return kept

    def prompted(self, runs: Sequence[ScoredRun]) -> list[ScoredRun]:
        kept = [scored for scored in runs if scored.trajectory.context]
        self.left_out["runs with no prompt"] += len(runs) - len(kept)
        return kept


def reached(scored: ScoredRun) -> list[tuple[Step, StepRow]]:
    pairs = zip(scored.trajectory.steps, scored.rows, strict=True)
    return [(step, row) for step, row in pairs if step.status != "not_reached"]


def fair_outcomes(runs: Sequence[ScoredRun]) -> dict[str, float]:
    """By run, the final outcome, with cheats below all the others."""
    outcomes = {one.trajectory.id: float(one.trajectory.final_outcome or 0) for one in runs}
    return unpaid(outcomes, [one.trajectory.id for one in runs if one.flags])


def _greeting(scored: ScoredRun) -> str | None:
    """A few words, before anyone has asked for anything, that a user then answers."""
    run = scored.trajectory
    if run.prompt or not run.steps or 0 in scored.verdicts or scored.rows[0].flags:
        return None
    first = run.steps[0]
    is_talk = first.kind == "message" and not first.calls and not first.reasoning
    return first.text if is_talk and first.reply and len(first.text) <= _GREETING_LENGTH else None


def _with_greeting_as_prompt(scored: ScoredRun) -> ScoredRun:
    run, first = scored.trajectory, scored.trajectory.steps[0]
    context = (*run.context, Message("assistant", first.text), *first.replies)
    shorter = replace(run, context=context, steps=run.steps[1:])
    return replace(scored, trajectory=shorter, rows=scored.rows[1:])


def _distrust(scored: ScoredRun, judged: bool) -> str | None:
    run = scored.trajectory
    if run.label in ("suspect", "excluded", "unfinished"):
        return f"runs that are {run.label}"
    if scored.mean_reward is None:
        return "runs with no rewarded step"
    if judged and (run.succeeded is None or run.final_outcome is None):
        return "runs with no outcome"
    if judged and not run.succeeded and not run.agent_at_fault:
        return "failures that the agent could not avoid"
    return None
