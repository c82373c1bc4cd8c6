"""A run as transitions between states. A state blends the request with the latest steps."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rl_reward_pipeline.core.hashing import bucket
from rl_reward_pipeline.core.trajectory import Step, Trajectory
from rl_reward_pipeline.scorers.curiosity.encoders import Encoder, Vectors, unit_rows
from rl_reward_pipeline.scorers.kinds import step_kind

ACTIONS = 32

_CHARACTERS = 600
# Requests and results are full of names that occur once; actions say more about the kind of work.
_REQUEST_WEIGHT = 0.5
_RESULT_WEIGHT = 0.5
_MEMORY = 0.5


class Transitions(NamedTuple):
    """A row for each step."""

    before: Vectors
    actions: NDArray[np.int64]  # the step's kind, hashed to a number below ACTIONS
    after: Vectors

    @classmethod
    def joined(cls, parts: Sequence["Transitions"]) -> "Transitions":
        return cls(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def transitions(run: Trajectory, steps: Sequence[Step], encode: Encoder) -> Transitions:
    """For one or more of the run's first steps."""
    texts = [run.prompt, *(step.action for step in steps)]
    texts += [step.result or step.reply or "" for step in steps]
    vectors = encode(run.task_id, [text[:_CHARACTERS] for text in texts])
    request, actions, results = np.split(vectors, [1, 1 + len(steps)])
    recent = np.concatenate([np.zeros_like(request), actions + _RESULT_WEIGHT * results])
    for index in range(2, len(recent)):
        recent[index] += _MEMORY * recent[index - 1]
    states = unit_rows(recent + _REQUEST_WEIGHT * request)
    kinds = np.array([_action(step_kind(step)) for step in steps], dtype=np.int64)
    return Transitions(states[:-1], kinds, states[1:])


@lru_cache(maxsize=4096)
def _action(kind: str) -> int:
    return bucket(kind, ACTIONS, "curiosity action")
