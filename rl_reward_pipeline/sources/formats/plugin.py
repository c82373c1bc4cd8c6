"""Formats that other packages add, by an entry point or by passing them in."""

import logging
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, Protocol

from rl_reward_pipeline.core.errors import DataError, UsageError
from rl_reward_pipeline.core.plugins import load_plugins, warn_of_plugin
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.formats import native
from rl_reward_pipeline.sources.formats.several import each_run
from rl_reward_pipeline.sources.messages import read_chat
from rl_reward_pipeline.sources.settings import LogSource

ENTRY_POINTS = "rl_reward_pipeline.formats"


class LogFormat(Protocol):
    """A log format. Give an object, a module, or a class that takes its settings by keyword."""

    name: str
    version: int  # raise it when `read` changes, and every file is read again

    def recognises(self, record: dict[str, Any], /) -> bool:
        """Whether this line of JSON Lines, or this document, is in the format."""

    def read(self, record: dict[str, Any], /) -> Iterable[dict[str, Any]]:
        """The runs that it holds, as native records."""


class Plugin:
    """An outside format as a reader, whose faults cost one record and no more."""

    def __init__(self, given: Any, source: LogSource) -> None:
        if missing := [
            part for part in ("name", "version", "recognises", "read") if not hasattr(given, part)
        ]:
            raise UsageError(f"the format {given!r} has no {' or '.join(missing)}")
        self.name, self.version = str(given.name), given.version
        settings = source.format_settings.get(self.name, {})
        try:
            self._format: LogFormat = given(**settings) if callable(given) or settings else given
        except Exception as error:
            raise UsageError(f"the format {self.name} cannot be set up: {_told(error)}") from error

    def recognises(self, record: Any) -> bool:
        try:
            return isinstance(record, dict) and bool(self._format.recognises(record))
        except Exception as error:  # the record may well be another format's
            _warn_once(f"The format {self.name} raised {type(error).__name__} in `recognises`")
            return False

    def read(self, record: Any, origin: Origin) -> Iterator[Draft | DataError]:
        try:
            runs = self._format.read(record)
            yield from each_run([runs] if isinstance(runs, dict) else runs, "run", self._draft)
        except Exception as error:
            raise DataError(f"the format {self.name} failed on it: {_told(error)}") from error

    def _draft(self, run: Any) -> Draft:
        if not native.recognises(run):
            raise DataError(f"the format {self.name} gave no dict with messages")
        return native.with_fields(self.name, read_chat(run["messages"]), run)


def plugins_of(source: LogSource, given: Iterable[LogFormat | type[LogFormat]]) -> list[Plugin]:
    """Those that were passed in, then those that are installed."""
    plugins = [Plugin(one, source) for one in given]
    for entry, installed in sorted(load_plugins(ENTRY_POINTS).items()):
        try:
            plugins.append(Plugin(installed, source))
        except UsageError as error:
            if getattr(installed, "name", None) in source.format_settings:
                raise
            _leave_out(entry, str(error))
    if unknown := source.format_settings.keys() - {plugin.name for plugin in plugins}:
        raise UsageError(f"format_settings names {min(unknown)}, but no such format is installed")
    return plugins


def _told(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


# Formats are set up for every file, and asked about every record.
_leave_out = cache(warn_of_plugin)
_warn_once = cache(logging.getLogger("rl_reward_pipeline").warning)
