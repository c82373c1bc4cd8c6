"""What other packages add through entry points."""

import logging
from functools import cache
from importlib.metadata import EntryPoints, entry_points
from typing import Any

_log = logging.getLogger("rl_reward_pipeline")


@cache
def load_plugins(group: str) -> dict[str, Any]:
    """By the entry point's name. One that fails to load is named, and stops no other."""
    loaded = {}
    for entry in _entries(group):
        try:
            loaded[entry.name] = entry.load()
        except (Exception, SystemExit) as error:
            warn_of_plugin(f"{entry.name} ({entry.value})", f"{type(error).__name__}: {error}")
    return loaded


def warn_of_plugin(name: str, cause: str) -> None:
    _log.warning("The plug-in %s failed to load, and is left out: %s", name, cause)


def failed_plugins(group: str) -> set[str]:
    return _entries(group).names - load_plugins(group).keys()


@cache
def _entries(group: str) -> EntryPoints:
    return entry_points(group=group)
