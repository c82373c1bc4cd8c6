"""How a stage tells whoever started it what is going on."""

import logging
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TypeVar

from rl_reward_pipeline.core.plain_text import counted

if TYPE_CHECKING:
    from rl_reward_pipeline.core.trajectory import Rejection

T = TypeVar("T")
_SHOWN_REJECTIONS = 10
_log = logging.getLogger("rl_reward_pipeline")


class Progress:
    """Speaks through `logging`. The command line and Dagster each put their own in its place."""

    def say(self, message: str) -> None:
        _log.info(message)

    def warn(self, message: str) -> None:
        _log.warning(message)

    def warn_of_rejections(self, rejected: Sequence["Rejection"], total: int | None = None) -> None:
        for rejection in rejected[:_SHOWN_REJECTIONS]:
            self.warn(f"rejected {rejection}")
        if (more := (total or len(rejected)) - _SHOWN_REJECTIONS) > 0:
            self.warn(f"rejected {counted(more, 'more record')}.")

    def track(self, items: Iterable[T], doing: str, total: int | None = None) -> Iterable[T]:
        return items
