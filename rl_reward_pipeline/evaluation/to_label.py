"""Which failed runs a person should label next."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from rl_reward_pipeline.core.diagnosis import BY_SIGNALS, Diagnosis
from rl_reward_pipeline.core.labels import Labels
from rl_reward_pipeline.diagnosis.asking.failures import by_priority


@dataclass(frozen=True, slots=True)
class RunToLabel:
    trajectory_id: str
    task_id: str
    step: int  # the first guess, where to start reading
    why: str


def worth_labelling(
    diagnoses: Iterable[Diagnosis], labels: Labels | None, count: int = 10
) -> list[RunToLabel]:
    """Tasks with the fewest labels come first, since attempts at one task teach much the same.

    Among those, the runs whose cause is least sure and whose kind is commonest.
    """
    causes, all_failed = labels.causes if labels else {}, list(diagnoses)
    labelled = Counter(one.task_id for one in all_failed if one.trajectory_id in causes)
    of_kind, ahead, ranked = Counter(one.kind for one in all_failed), labelled.copy(), []
    for one in by_priority(all_failed):
        if one.trajectory_id not in causes and one.step is not None and one.confidence < 1:
            why = _why(one, of_kind[one.kind], labelled[one.task_id])
            found = RunToLabel(one.trajectory_id, one.task_id, one.step, why)
            ranked.append((ahead[one.task_id], found))
            ahead[one.task_id] += 1
    return [run for _, run in sorted(ranked, key=lambda pair: pair[0])[:count]]


def _why(diagnosis: Diagnosis, of_its_kind: int, labelled_attempts: int) -> str:
    guess = "the first guess" if diagnosis.by == BY_SIGNALS else f"the guess of {diagnosis.by}"
    parts = [f"{guess} has a chance of {diagnosis.confidence:.0%}"]
    if of_its_kind > 1:
        parts.append(f"{of_its_kind:,} failures are of its kind")
    if not labelled_attempts:
        parts.append("its task has no labelled cause")
    return "; ".join(parts)
