"""How a stage tells whoever started it what is going on."""

import logging
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")
_log = logging.getLogger("rl_reward_pipeline")


class Progress:
    """Speaks through `logging`. The command line and Dagster each put their own in its place."""

    def say(self, message: str) -> None:
        _log.info(message)

    def warn(self, message: str) -> None:
        _log.warning(message)

    def track(self, items: Iterable[T], doing: str, total: int | None = None) -> Iterable[T]:
        return items
