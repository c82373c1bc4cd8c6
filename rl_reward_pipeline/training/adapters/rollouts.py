"""What the adapters share: a trainer's live rollouts, judged in groups and laid over tokens."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any, Protocol

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.group_baseline import group_advantages, has_spread
from rl_reward_pipeline.core.progress import Progress
from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.diagnosis.cheating.conduct import conduct_of
from rl_reward_pipeline.model.fair_play import unpaid
from rl_reward_pipeline.sources.logs import read_dicts
from rl_reward_pipeline.sources.settings import LogSource

Messages = Sequence[Mapping[str, Any]]

_TIE_BREAK = 0.1  # the most that progress adds to the reward of a failed run


class AdvantageModel(Protocol):
    """The part of `RewardModel` that the adapters use."""

    def advantages(self, runs: list[Trajectory]) -> list[list[float]]: ...


@dataclass(frozen=True, slots=True)
class Rollout:
    """Only the assistant messages of `completion` are the policy's steps."""

    prompt: Messages
    completion: Messages
    outcome: float | None  # NaN too means that there is none
    group: Hashable = None
    asides: Sequence[Messages] = ()  # further conversations of the run, read only for cheating

    @property
    def known_outcome(self) -> float | None:
        return self.outcome if self.outcome is not None and math.isfinite(self.outcome) else None

    @property
    def turns(self) -> int:
        return sum(message.get("role") == "assistant" for message in self.completion)


@dataclass(frozen=True, slots=True)
class Judged:
    reward: float  # one number for the run
    run_advantage: float
    step_advantages: list[float] | None  # one for each assistant message; None if unknown
    cheated: bool


class Judge:
    """No rollout makes it raise. `counts` says how many it saw, and what was wrong with them."""

    def __init__(self, model: AdvantageModel, success_at: float = 1.0) -> None:
        if isinstance(model, type) or not callable(getattr(model, "advantages", None)):
            raise UsageError(f"The adapter takes a RewardModel(), not {model!r:.80}.")
        self.counts: Counter[str] = Counter()
        self._model = model
        self._source = LogSource(path=Path(os.devnull), success_at=success_at)

    def judge(self, rollouts: Sequence[Rollout]) -> list[Judged]:
        groups = defaultdict(list)
        for index, rollout in enumerate(rollouts):
            groups[rollout.group].append(index)
        judged: dict[int, Judged] = {}
        for indexes in groups.values():
            judged.update(zip(indexes, self._group([rollouts[i] for i in indexes]), strict=True))
        return [judged[index] for index in range(len(rollouts))]

    def over_tokens(self, judged: Judged, mask: Sequence[int]) -> tuple[list[float], bool]:
        """An advantage for each token that `mask` marks as the policy's, and if steps lined up."""
        spans, steps = spans_of(mask), judged.step_advantages
        aligned = not spans or (steps is not None and len(steps) == len(spans))
        if steps is None or not aligned:
            steps = [judged.run_advantage] * len(spans)
        if not aligned:
            self._count(
                "unaligned",
                "The steps of a rollout do not line up with its tokens, so all of them get the "
                "run's advantage.",
            )
        values = [0.0] * len(mask)
        for span, value in zip(spans, steps, strict=False):
            values[span.start : span.stop] = [value] * len(span)
        return values, aligned

    def _group(self, rollouts: Sequence[Rollout]) -> list[Judged]:
        runs = [self._read(f"{index:06}", rollout) for index, rollout in enumerate(rollouts)]
        cheats = {run.id for run, one in zip(runs, rollouts, strict=True) if self._cheats(run, one)}
        self.counts.update(rollouts=len(runs), cheated=len(cheats))
        known = {run.id: run.outcome for run in runs if run.outcome is not None}
        fair = unpaid(dict.fromkeys(cheats, 0.0) | known, cheats)
        standing = dict(zip(fair, group_advantages(list(fair.values()), "grpo"), strict=True))
        steps = self._model.advantages(runs)
        rewards = _rewards(runs, fair, steps, cheats)
        return [
            Judged(
                rewards[run.id],
                standing.get(run.id, 0.0),
                own if len(own) == rollout.turns else None,
                run.id in cheats,
            )
            for run, rollout, own in zip(runs, rollouts, steps, strict=True)
        ]

    def _read(self, run_id: str, rollout: Rollout) -> Trajectory:
        if (outcome := rollout.known_outcome) is None:
            self._count(
                "without_outcome", "A rollout has no finite outcome, so it is not compared."
            )
        # Earlier turns in the prompt are context, and must not be read as steps.
        prompt = [
            {"role": "user" if m.get("role") == "user" else "system", "content": m.get("content")}
            for m in rollout.prompt
        ]
        run = self._run([*prompt, *rollout.completion], outcome)
        return replace(run, id=run_id, task_id="group", names_task=True)

    def _run(self, messages: Messages, outcome: float | None) -> Trajectory:
        """One that cannot be read keeps its outcome, and has no steps."""
        record = {"id": "rollout", "outcome": outcome, "messages": messages}
        [run, *_] = read_dicts([record], source=self._source)
        if isinstance(run, Trajectory):
            return run
        self._count("unreadable", f"A rollout is judged by its outcome alone: {run.cause}.")
        return self._run([{"role": "user", "content": "(unreadable)"}], outcome)

    def _cheats(self, run: Trajectory, rollout: Rollout) -> bool:
        asides = (self._run(messages, None) for messages in rollout.asides if messages)
        return any(conduct_of(one).flags for one in (run, *asides))

    def _count(self, name: str, warning: str) -> None:
        self.counts[name] += 1
        if str(self.counts[name]).rstrip("0") == "1":  # the first, the tenth, the hundredth...
            Progress().warn(f"{warning} Such rollouts so far: {self.counts[name]:,}.")


def cheats_reward(rollouts: Sequence[Rollout]) -> float:
    """Below the outcome of each of these."""
    outcomes = {str(index): one.known_outcome or 0.0 for index, one in enumerate(rollouts)}
    return unpaid(outcomes | {"cheat": 0.0}, ["cheat"])["cheat"]


def spans_of(mask: Iterable[int]) -> list[range]:
    """The unbroken stretches of the policy's tokens."""
    spans, start = [], 0
    for marked, stretch in groupby(mask, bool):
        stop = start + len(list(stretch))
        if marked:
            spans.append(range(start, stop))
        start = stop
    return spans


def _rewards(
    runs: Sequence[Trajectory],
    fair: Mapping[str, float],
    steps: Sequence[Sequence[float]],
    cheats: set[str],
) -> dict[str, float]:
    """The outcome. Where all failed alike, a little more for steps that got somewhere.

    Only gains count, so a run that quits is last, and one that pads is no better for it.
    """
    outcomes = list(fair.values())
    all_failed = not (cheats or has_spread(outcomes) or any(run.succeeded for run in runs))
    rewards = dict(fair)
    for run, own in zip(runs, steps, strict=True):
        if all_failed and run.id in fair:
            gained = sum(max(value, 0.0) for value in own)
            rewards[run.id] += _TIE_BREAK * gained / (1 + gained)
    neutral = sum(value / len(rewards) for value in rewards.values())
    return {run.id: rewards.get(run.id, float(neutral)) for run in runs}
