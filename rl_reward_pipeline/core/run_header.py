"""A scored run without its steps, as the store lists it and the reports sum it."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from rl_reward_pipeline.core.diagnosis import Diagnosis


class RunHeader(NamedTuple):
    id: str
    task_id: str
    day: date
    day_basis: str
    sequence: int  # the order of last change
    agent: str | None  # who ran it, which may be a team
    file: str
    label: str
    steps: int
    rewarded_steps: int
    mean_reward: float | None
    novelty: float | None
    agents: Sequence[str]  # those who took its steps
    flags: Sequence[str]
    diagnosis: Diagnosis | None

    @property
    def is_dated(self) -> bool:
        """If not, `day` is when it was first read."""
        return self.day_basis == "finished"
