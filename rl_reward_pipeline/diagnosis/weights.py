"""From clues to chances: a softmax over a run's steps, with weights for each kind of run."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.diagnosis.clue import Clue
from rl_reward_pipeline.diagnosis.outline import RunKind

DIAGNOSIS_VERSION = 1  # raise it with any change of the code that moves a diagnosis
SHIPPED = Path(__file__).with_name("weights.json")

# Runs of a new sort fail in ways that no clue knows, so this much is always spread evenly.
DOUBT = 0.08


@dataclass(frozen=True, slots=True)
class BlameWeights:
    """By kind of run and name of clue: what a clue of strength 1 adds to a step's log-odds."""

    kinds: dict[RunKind, dict[str, float]]

    @property
    def version(self) -> str:
        return digest(DIAGNOSIS_VERSION, self.kinds)

    def chances(self, kind: RunKind, clues: Iterable[Clue], steps: int) -> list[float]:
        weights, odds = self.kinds[kind], [0.0] * steps
        for clue in clues:
            odds[clue.at] += weights.get(clue.name, 0.0) * clue.strength
        highest = max(odds)
        parts = [math.exp(one - highest) for one in odds]
        scale = (1 - DOUBT) / math.fsum(parts)
        return [part * scale + DOUBT / steps for part in parts]

    def scaled(self, kind: RunKind, factor: float, source: RunKind | None = None) -> "BlameWeights":
        """With this kind's chances sharper, or below 1 more even. The order of steps stays."""
        own = {name: round(factor * one, 3) for name, one in self.kinds[source or kind].items()}
        return BlameWeights(self.kinds | {kind: own})

    def to_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"

    @classmethod
    def from_json(cls, data: bytes) -> "BlameWeights":
        return msgspec.json.decode(data, type=cls)


@cache
def shipped_weights() -> BlameWeights:
    """Fitted to public labelled runs by `python -m benchmarks.blame DATA --write`."""
    return BlameWeights.from_json(SHIPPED.read_bytes())
