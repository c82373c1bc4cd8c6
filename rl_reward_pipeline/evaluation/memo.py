"""What the last evaluation worked out, so that the next does so only for tasks that are new."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import msgspec

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.trajectory import Task

VERSION = 1  # raise it with any change of what is remembered, or of how that is worked out

T = TypeVar("T")
Entries = dict[str, msgspec.Raw]


class Memo:
    """Results by their name and their tasks' content. It serves one set of settings and models.

    Without `earlier`, it remembers nothing.
    """

    def __init__(self, earlier: Mapping[str, msgspec.Raw] | None = None) -> None:
        self.used: Entries = {}  # what to hand to the next, so that it never outgrows one sample
        self._earlier = earlier
        self._hashes: dict[int, tuple[Task, str]] = {}  # by `id`, which the task keeps its own

    def each(
        self,
        name: object,
        tasks: Sequence[Task],
        shape: type[T],
        work: Callable[[Sequence[Task]], Sequence[T]],
        lasts: Callable[[T], bool] = lambda _: True,
    ) -> Sequence[T]:
        """A result for each task. `work` is asked once, about those that have none yet."""
        if (earlier := self._earlier) is None:
            return work(tasks)
        keys = [digest(name, self._hash(task)) for task in tasks]
        new = {key: task for key, task in zip(keys, tasks, strict=True) if key not in earlier}
        fresh = dict(zip(new, work([*new.values()]), strict=True)) if new else {}
        self.used |= {key: earlier[key] for key in keys if key in earlier}
        self.used |= {key: _encoded(one) for key, one in fresh.items() if lasts(one)}
        decode = msgspec.json.Decoder(shape).decode
        return [fresh[key] if key in fresh else decode(earlier[key]) for key in keys]

    def whole(
        self,
        name: object,
        tasks: Sequence[Task],
        shape: type[T],
        work: Callable[[], T],
        lasts: Callable[[T], bool] = lambda _: True,
    ) -> T:
        """One result of all these tasks together."""
        if self._earlier is None:
            return work()
        (found,) = self.each(
            (name, [*map(self._hash, tasks)]), [()], shape, lambda _: [work()], lasts
        )
        return found

    def _hash(self, task: Task) -> str:
        if id(task) not in self._hashes:
            self._hashes[id(task)] = task, hashlib.sha256(msgspec.json.encode(task)).hexdigest()
        return self._hashes[id(task)][1]


def _encoded(result: object) -> msgspec.Raw:
    return msgspec.Raw(msgspec.json.encode(result))
