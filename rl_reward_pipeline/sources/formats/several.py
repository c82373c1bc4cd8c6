"""Records that hold several runs."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.draft import Draft

Member = TypeVar("Member")


def each_run(
    members: Iterable[Member], noun: str, read: Callable[[Member], Draft]
) -> Iterator[Draft | DataError]:
    """Each member's draft, or its error, so that one bad member loses no other."""
    for number, member in enumerate(members, 1):
        try:
            yield read(member)
        except DataError as error:
            yield DataError(f"{noun} {number}: {error}")
