"""A scored run without its text, as the store lists it and the reports sum it."""

from datetime import date
from typing import NamedTuple


class RunHeader(NamedTuple):
    id: str
    task_id: str
    day: date
    day_basis: str
    sequence: int  # the order of last change
    agent: str | None
    label: str
    steps: int
    rewarded_steps: int
    mean_reward: float | None
    min_reward: float | None
    novelty: float | None
    blame: float | None  # of the breaking step
