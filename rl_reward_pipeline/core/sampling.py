"""Dividing tasks into samples, shards and batches without reading their text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from rl_reward_pipeline.core.hashing import bucket
from rl_reward_pipeline.core.trajectory import Task

_HASHES = 2**31 - 1
_BATCH_STEPS = 5000


@dataclass(frozen=True, slots=True)
class TaskHeader:
    task_id: str
    size: int  # steps, and at least one for each attempt
    family_hash: int  # orders samples and splits shards

    @classmethod
    def of(cls, task: Task) -> "TaskHeader":
        return cls.of_attempts(task[0].task_id, [(run.family_id, len(run.steps)) for run in task])

    @classmethod
    def of_attempts(cls, task_id: str, attempts: list[tuple[str, int]]) -> "TaskHeader":
        """`attempts` holds each one's family and number of steps."""
        size = sum(max(1, steps) for _, steps in attempts)
        return cls(task_id, size, bucket(min(attempts)[0], _HASHES, "lot"))


def batches(headers: Iterable[TaskHeader], steps: int = _BATCH_STEPS) -> Iterator[list[str]]:
    """Task ids, about `steps` steps at a time."""
    batch, size = [], 0
    for header in headers:
        batch.append(header.task_id)
        size += header.size
        if size >= steps:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def training_sample(headers: Iterable[TaskHeader], steps: int) -> list[str]:
    """Whole tasks up to about `steps`, drawn by hash: the same history gives the same ones."""
    drawn = sorted(headers, key=lambda header: (header.family_hash, header.task_id))
    return sorted(next(batches(drawn, steps), []))
