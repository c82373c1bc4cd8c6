"""Step credit as a signed sum of signals from a step's own run and the task's other attempts."""

import math
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rl_reward_pipeline.config.hindsight import HindsightSettings
from rl_reward_pipeline.scorers.base import Model, Scorer, Scores, Workbench
from rl_reward_pipeline.scorers.moves import NOT_REACHED, clip, moves_of
from rl_reward_pipeline.trajectory import StepScore, Task


def _likeness(texts: list[str]) -> NDArray[np.float64]:
    sets = [dict.fromkeys(re.findall(r"\w+", text.lower())) for text in texts]
    columns = {word: i for i, word in enumerate({w: None for words in sets for w in words})}
    table = np.zeros((len(texts), len(columns)))
    for row, words in enumerate(sets):
        table[row, [columns[word] for word in words]] = 1
    table *= 1 + np.log((len(texts) + 1) / (table.sum(0) + 1))
    table /= np.linalg.norm(table, axis=1, keepdims=True) + 1e-12
    return table @ table.T


class HindsightScorer(Scorer):
    name = "hindsight"
    version = 1

    def __init__(self, settings: HindsightSettings, workbench: Workbench) -> None:
        self._settings = settings

    def score(self, tasks: Sequence[Task], model: Model) -> Scores:
        return {key: scores for task in tasks for key, scores in self._score_task(task).items()}

    def _score_task(self, task: Task) -> Scores:
        scores = {run.id: [StepScore.unscored(NOT_REACHED)] * len(run.steps) for run in task}
        steps = [(run, move) for run in task for move in moves_of(run)]
        owner = np.array([run.id for run, _ in steps])
        ending = np.array(
            [bool(run.succeeded) * 0.5 ** (len(run.steps) - 1 - move.index) for run, move in steps]
        )
        action = _likeness([move.action for _, move in steps])
        result = _likeness([clip(move.result or "") for _, move in steps])
        for row, (run, move) in enumerate(steps):
            earlier = np.flatnonzero(owner[:row] == run.id)
            alike = action[row, earlier].max(initial=0) ** 2
            alike += result[row, earlier].max(initial=0) ** 2
            winning = ((action[row] + result[row]) * ending * (owner != run.id)).max()
            parts = {
                "ended in an error": -2.0 * move.error,
                "resembles an earlier step": -3.0 * alike,
                "resembles how a successful attempt ended": 5.0 * winning * (not move.error),
            }
            value = float(sum(parts.values()))
            reason = "; ".join(k for k, v in parts.items() if abs(v) > 0.5) or "nothing stands out"
            scaled = 1 / (1 + math.exp(-value / 2))
            scores[run.id][move.index] = StepScore(value, scaled, reason, 1 - scaled, reason)
        return scores
