"""Which failed runs a person should label next."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from rl_reward_pipeline.core.diagnosis import BY_SIGNALS, Diagnosis
from rl_reward_pipeline.core.labels import Labels
from rl_reward_pipeline.diagnosis.asking.failures import by_priority

_SHOWN = 10


@dataclass(frozen=True, slots=True)
class RunToLabel:
    trajectory_id: str
    task_id: str
    step: int  # the first guess, where to start reading
    why: str

    @classmethod
    def of(cls, diagnosis: Diagnosis, of_kind: Mapping[str, int], labelled: Counter[str]) -> Self:
        """`of_kind` counts the failures by kind, and `labelled` those with a cause by task."""
        assert diagnosis.step is not None
        guess = "the first guess" if diagnosis.by == BY_SIGNALS else f"the guess of {diagnosis.by}"
        parts = [f"{guess} has a chance of {diagnosis.confidence:.0%}"]
        if (alike := of_kind[diagnosis.kind]) > 1:
            parts.append(f"{alike:,} failures are of its kind")
        if not labelled[diagnosis.task_id]:
            parts.append("its task has no labelled cause")
        return cls(diagnosis.trajectory_id, diagnosis.task_id, diagnosis.step, "; ".join(parts))


def worth_labelling(
    diagnoses: Iterable[Diagnosis], labels: Labels | None, count: int = _SHOWN
) -> list[RunToLabel]:
    """Tasks with the fewest labels come first, since attempts at one task teach much the same.

    Among those, the runs whose cause is least sure and whose kind is commonest.
    """
    causes, failed = labels.causes if labels else {}, list(diagnoses)
    labelled = Counter(one.task_id for one in failed if one.trajectory_id in causes)
    of_kind = Counter(one.kind for one in failed)
    unsure = {
        one.trajectory_id: one
        for one in by_priority(failed)
        if one.trajectory_id not in causes and one.confidence < 1
    }
    chosen = least_labelled(((run, one.task_id) for run, one in unsure.items()), labelled, count)
    return [RunToLabel.of(unsure[run], of_kind, labelled) for run in chosen]


def least_labelled(
    runs: Iterable[tuple[str, str]], labelled: Counter[str], count: int = _SHOWN
) -> list[str]:
    """Of pairs of a run's id and its task's, by priority. They are read no further than needed."""
    ahead, turns = labelled.copy(), defaultdict[int, list[str]](list)
    for run_id, task_id in runs:
        if len(turn := turns[ahead[task_id]]) < count:
            turn.append(run_id)
        if len(turns[0]) == count:
            break
        ahead[task_id] += 1
    return [run_id for _, turn in sorted(turns.items()) for run_id in turn][:count]
