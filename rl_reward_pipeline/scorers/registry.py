"""Scorers by name: our own, each imported only when it is asked for, and other packages'."""

import re
from collections.abc import Sequence
from functools import cache
from pkgutil import resolve_name
from typing import TypeGuard, cast

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.plugins import load_plugins, warn_of_plugin
from rl_reward_pipeline.scorers.base import Scorer

ENTRY_POINTS = "rl_reward_pipeline.scorers"
# Fills `novelty` unless another novelty scorer is enabled; it is not one that users choose.
FALLBACK_NOVELTY = "counts"

_OURS = {
    "hindsight": "hindsight.scorer:HindsightScorer",
    "process": "process:ProcessScorer",
    "judge": "judge.scorer:JudgeScorer",
    "implicit_prm": "implicit_prm.scorer:ImplicitPrmScorer",
    "at_grpo": "at_grpo:AtGrpoScorer",
    "rnd": "rnd:RndScorer",
    "icm": "icm:IcmScorer",
    FALLBACK_NOVELTY: "counts:CountsScorer",
}
SCORER_NAMES = tuple(name for name in _OURS if name != FALLBACK_NOVELTY)
# They need no server, budget, cache or large model, so any number of processes can run them.
SELF_CONTAINED = frozenset({"hindsight", "process", "at_grpo", FALLBACK_NOVELTY})
_OTHER_KEYS = ("default", "enabled", "training_steps")  # of `[scorers]`


def is_scorer(plugin: object) -> TypeGuard[type[Scorer]]:
    return isinstance(plugin, type) and Scorer in plugin.__mro__


class ScorerCatalog:
    """The scorers that a name can mean: ours, those installed, and those `given`."""

    def __init__(self, given: Sequence[type[Scorer]] = ()) -> None:
        for scorer in given:
            if fault := _fault(scorer):
                raise UsageError(f"The scorer {scorer.__name__} cannot be used: {fault}.")
        self._added = _installed() | {scorer.name: scorer for scorer in given}

    def __contains__(self, name: object) -> bool:
        return name in _OURS or name in self._added

    def __getitem__(self, name: str) -> type[Scorer]:
        if name in _OURS:
            return cast(type[Scorer], resolve_name(f"{__package__}.{_OURS[name]}"))
        return self._added[self.checked(name)]

    @property
    def names(self) -> tuple[str, ...]:
        """Those that users choose from."""
        return (*SCORER_NAMES, *self._added)

    def checked(self, name: str) -> str:
        """The name as the catalog spells it."""
        if (plain := name.strip().lower()) in self:
            return plain
        choices = ", ".join(map(repr, self.names))
        raise UsageError(f"There is no scorer {name!r}. Choose from {choices}.")


@cache
def _installed() -> dict[str, type[Scorer]]:
    usable = {}
    for entry, plugin in load_plugins(ENTRY_POINTS).items():
        if fault := _fault(plugin):
            warn_of_plugin(entry, fault)
        else:
            usable[plugin.name] = plugin
    return usable


def _fault(plugin: object) -> str | None:
    if not is_scorer(plugin):
        return "it is no class that inherits from Scorer"
    name = getattr(plugin, "name", None)
    if not isinstance(name, str) or not re.fullmatch("[a-z][a-z0-9_-]*", name):
        return "it needs a `name` of lower-case letters, digits and underscores"
    if name in (*_OURS, *_OTHER_KEYS):
        return f"the name {name!r} is taken"
    if not isinstance(getattr(plugin, "version", None), int):
        return "it needs a whole number as its `version`"
    return "it needs a `score` method" if plugin.score is Scorer.score else None
