"""What the user's labels could add: a logistic model over the scorers' rewards, cross-fitted."""

from collections.abc import Sequence

import numpy as np

from rl_reward_pipeline.core.hashing import FOLDS, fold_of
from rl_reward_pipeline.core.labels import StepLabels
from rl_reward_pipeline.core.metrics import StepValues
from rl_reward_pipeline.core.trajectory import Task, Trajectory
from rl_reward_pipeline.scorers.kinds import step_kind


def refit(tasks: Sequence[Task], rewards: Sequence[StepValues], labels: StepLabels) -> StepValues:
    """The chance that each step is good, from the labels of the other folds alone."""
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression

    runs = [run for task in tasks for run in task]
    chances: dict[str, list[float | None]] = {run.id: [None] * len(run.steps) for run in runs}
    steps = [(r, n) for r in runs for n, step in enumerate(r.steps) if step.status != "not_reached"]
    if not steps:
        return chances
    table = DictVectorizer().fit_transform(_features(run, n, rewards) for run, n in steps)
    folds = np.array([fold_of(run.family_id) for run, _ in steps])
    good = np.array([labels.get((run.id, n), np.nan) for run, n in steps], dtype=float)
    for fold in range(FOLDS):
        taught, own = (folds != fold) & ~np.isnan(good), np.flatnonzero(folds == fold)
        if own.size and len(set(good[taught])) == 2:
            model = LogisticRegression(max_iter=500).fit(table[taught], good[taught])
            for row, chance in zip(own, model.predict_proba(table[own])[:, 1], strict=True):
                run, index = steps[row]
                chances[run.id][index] = float(chance)
    return chances


def _features(run: Trajectory, index: int, rewards: Sequence[StepValues]) -> dict[str, float]:
    # Outcome and place are features so that the rewards' weights need not stand in for them.
    features = {
        f"outcome {run.succeeded}": 1.0,
        f"last step, outcome {run.succeeded}": float(index == len(run.steps) - 1),
        "place": index / len(run.steps),
        f"kind {step_kind(run.steps[index])}": 1.0,
    }
    for number, values in enumerate(rewards):
        reward = values[run.id][index]
        # Stretched to about unit variance, or the penalty on weights would mute them.
        features[f"reward {number}"] = 0.0 if reward is None else 4 * (reward - 0.5)
    return features
