"""Fitting the blame's weights to runs whose causes are known: a conditional logit with a prior."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from rl_reward_pipeline.core.trajectory import Task
from rl_reward_pipeline.diagnosis.clue import CLUES, Clue
from rl_reward_pipeline.diagnosis.clues import clues_of
from rl_reward_pipeline.diagnosis.other_attempts import OtherAttempts
from rl_reward_pipeline.diagnosis.outline import RUN_KINDS, RunKind, outline_of
from rl_reward_pipeline.diagnosis.weights import BlameWeights

Floats = NDArray[np.float64]

_KIND_SCALE = 0.5  # a kind's own part of a weight is held twice as firmly as the shared part
_SHARPNESS = (0.8, 0.9, 1.0, 1.1, 1.2, 1.3, 1.4, 1.5)  # bounded, since the sets are small
_ROUNDS = 200
_SETTLED = 1e-4


@dataclass(frozen=True, slots=True)
class Example:
    """A failed run with at least one known cause, any of which is right."""

    run_id: str
    family_id: str
    kind: RunKind
    clues: list[Clue]
    is_cause: list[bool]  # for each step that was reached
    weight: float = 1.0

    def chances(self, weights: BlameWeights) -> list[float]:
        return weights.chances(self.kind, self.clues, len(self.is_cause))


def examples_of(tasks: Iterable[Task], causes: Mapping[str, Collection[int]]) -> Iterator[Example]:
    """`causes` holds, by run id, the `step_index` of each cause."""
    for task in tasks:
        others = OtherAttempts(task)
        for run in task:
            if run.succeeded is False and causes.get(run.id):
                outline = outline_of(run, others.steps_of(run))
                is_cause = [step.index in causes[run.id] for step in outline.steps]
                if any(is_cause):
                    clues = clues_of(outline, others)
                    yield Example(run.id, run.family_id, outline.kind, clues, is_cause)


def fit_weights(
    examples: Sequence[Example], prior: BlameWeights | None = None, firmness: float = 1.0
) -> BlameWeights:
    """The weights that put the most blame on the causes, pulled toward `prior` or else to 0.

    A weight is the prior's, plus a part that all kinds of run share, plus the kind's own. So a
    kind with few examples, or none, learns from the others.
    """
    start = np.array(
        [[prior.kinds[k].get(name, 0.0) if prior else 0.0 for name in CLUES] for k in RUN_KINDS]
    )
    parts = np.zeros((1 + len(RUN_KINDS), len(CLUES)))
    if examples:
        parts = _best_parts(examples, start, firmness).reshape(parts.shape)
    found = (start + parts[0] + _KIND_SCALE * parts[1:]).round(3).tolist()
    rows = zip(RUN_KINDS, found, strict=True)
    return BlameWeights({kind: dict(zip(CLUES, row, strict=True)) for kind, row in rows})


def calibrated(weights: BlameWeights, examples: Sequence[Example]) -> BlameWeights:
    """Scaled, kind by kind, until the top step's chance is as high as it is often right.

    The fit asks only that a run's causes have the blame between them, so where there are several
    it leaves each too little.
    """
    for kind in RUN_KINDS:
        if own := [example for example in examples if example.kind == kind]:
            trials = (weights.scaled(kind, factor) for factor in _SHARPNESS)
            weights = min(trials, key=partial(_miscalibration, own))
    return weights


def _miscalibration(examples: Sequence[Example], weights: BlameWeights) -> float:
    total = 0.0
    for example in examples:
        chances = example.chances(weights)
        total += example.weight * (max(chances) - example.is_cause[chances.index(max(chances))])
    return abs(total)


def _best_parts(examples: Sequence[Example], start: Floats, firmness: float) -> Floats:
    """Newton's method. With several causes the curvature is overstated, which is safe."""
    sizes = np.array([len(example.is_cause) for example in examples])
    firsts, run = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(examples)), sizes)
    strengths = np.vstack([_strengths(example) for example in examples])
    kind = np.array([RUN_KINDS.index(example.kind) for example in examples])[run]
    own = [_KIND_SCALE * strengths * (kind == k)[:, None] for k in range(len(RUN_KINDS))]
    inputs, offset = np.hstack([strengths, *own]), (strengths * start[kind]).sum(axis=1)
    is_cause = np.concatenate([example.is_cause for example in examples])
    weight = np.array([example.weight for example in examples])[run]

    def softmax(odds: Floats) -> Floats:
        raised = np.exp(odds - np.maximum.reduceat(odds, firsts)[run])
        shares: Floats = raised / np.add.reduceat(raised, firsts)[run]
        return shares

    parts = np.zeros(inputs.shape[1])
    for _ in range(_ROUNDS):
        odds = offset + inputs @ parts
        blame, among_causes = softmax(odds), softmax(np.where(is_cause, odds, -np.inf))
        slope = inputs.T @ (weight * (among_causes - blame)) - firmness * parts
        centred = inputs - np.add.reduceat(inputs * blame[:, None], firsts)[run]
        curvature = centred.T @ (centred * (weight * blame)[:, None])
        move = np.linalg.solve(curvature + firmness * np.eye(len(parts)), slope)
        parts += move / max(1.0, np.abs(move).max())
        if np.abs(move).max() < _SETTLED:
            break
    return parts


def _strengths(example: Example) -> Floats:
    table = np.zeros((len(example.is_cause), len(CLUES)))
    for clue in example.clues:
        table[clue.at, CLUES.index(clue.name)] += clue.strength
    return table
