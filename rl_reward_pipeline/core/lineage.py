"""What a score came from, besides its own task."""

from dataclasses import dataclass
from typing import Any

import msgspec

from rl_reward_pipeline.core.hashing import digest


@dataclass(frozen=True, slots=True)
class ScorerLineage:
    version: int
    settings: dict[str, Any]
    settings_key: str  # covers the version, the settings and the shaping of outcomes
    model: str


class Lineage(msgspec.Struct, frozen=True, omit_defaults=True):
    """Step rows with one lineage may be compared. A new lineage makes every task stale."""

    reward_scorer: str
    novelty_scorer: str
    scorers: dict[str, ScorerLineage]
    shaping: dict[str, Any]
    advantage: dict[str, Any]
    retry: dict[str, Any]
    diagnosis: str = ""  # covers its version and weights; format 1 had none, and keeps its keys
    labels: str = ""  # the version of what labels taught; empty if nothing

    @property
    def key(self) -> str:
        return digest(self)
