"""Scorers by name. Each module is imported only when its scorer is asked for."""

from importlib import import_module
from typing import cast

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.scorers.base import Scorer, ScorerServices
from rl_reward_pipeline.scorers.settings import ScorerSettings

# Fills `novelty` unless another novelty scorer is enabled; it is not one that users choose.
FALLBACK_NOVELTY = "counts"

_CLASSES = {
    "hindsight": ("hindsight.scorer", "HindsightScorer"),
    "process": ("process", "ProcessScorer"),
    "judge": ("judge.scorer", "JudgeScorer"),
    "implicit_prm": ("implicit_prm.scorer", "ImplicitPrmScorer"),
    "at_grpo": ("at_grpo", "AtGrpoScorer"),
    "rnd": ("rnd", "RndScorer"),
    "icm": ("icm", "IcmScorer"),
    FALLBACK_NOVELTY: ("counts", "CountsScorer"),
}
SCORER_NAMES = tuple(name for name in _CLASSES if name != FALLBACK_NOVELTY)


def scorer_class(name: str) -> type[Scorer]:
    if name not in _CLASSES:
        raise UsageError(f"There is no scorer {name!r}. Choose from {', '.join(SCORER_NAMES)}.")
    module, class_name = _CLASSES[name]
    return cast(type[Scorer], getattr(import_module(f"{__package__}.{module}"), class_name))


def build_scorer(name: str, settings: ScorerSettings, services: ScorerServices) -> Scorer:
    return scorer_class(name)(settings.of(name), services)  # type: ignore[call-arg]
