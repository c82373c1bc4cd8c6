"""A question together with the steps that its answer scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rl_reward_pipeline.scorers.judge.questions import Question

StepPlace = tuple[str, int]
"""A trajectory's id and a step's index."""


@dataclass(frozen=True, slots=True)
class Case:
    task_id: str
    question: Question
    steps: Mapping[str, Sequence[StepPlace]]  # by the id that the judge grades
    basis: str  # how the grade came about, for the reason
    left_out: int  # characters of the log that the judge did not see
