"""Runs of any format that lie within a record, as exports and state snapshots keep them."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.draft import Draft
from rl_reward_pipeline.sources.formats.native import fill_in, parsed
from rl_reward_pipeline.sources.tables import frame_rows
from rl_reward_pipeline.sources.values import Fields, as_name, as_object, dig, quoted

Reading = Callable[[], Iterable[Draft | DataError]]
Finder = Callable[[Any], Reading | None]

_MAX_LEVELS = 4


def find_within(record: Any, find: Finder) -> Reading | None:
    """How to read what the record holds, where `find` tells that of a value itself.

    The shallowest wins, since snapshots repeat their latest messages further down.
    """
    tries = (_within(record, find, levels) for levels in range(1, _MAX_LEVELS + 1))
    return next(filter(None, tries), None)


def find_in_frame(record: Any, find: Finder) -> Reading | None:
    """How to read a data frame of runs that pandas saved by column, as it does unless told."""
    fields = as_object(record)
    if not (isinstance(fields.get("messages"), dict) or "columns" in fields):
        return None
    rows = frame_rows(fields, is_by_column=True)
    is_of_runs = rows and isinstance(parsed(dig(rows[0], "messages")), list)
    return partial(_each, rows, "messages", find, 1) if rows and is_of_runs else None


def _within(record: Any, find: Finder, levels: int) -> Reading | None:
    found: list[Reading] = []
    is_list = False
    for key, value in as_object(record).items() if levels else ():
        inner = parsed(value)
        if reading := _find(inner, find, levels):
            found.append(reading)
        elif isinstance(inner, list) and inner and _find(inner[0], find, levels):
            found.append(partial(_each, inner, key, find, levels))
            is_list = True
    return partial(_read, record, found, is_list) if found else None


def _find(value: Any, find: Finder, levels: int) -> Reading | None:
    is_count = isinstance(as_object(value).get("messages"), int)
    if is_count or not isinstance(value, dict | list):
        return None
    return find(value) or _within(value, find, levels - 1)


def _each(members: list[Any], key: str, find: Finder, levels: int) -> Iterator[Draft | DataError]:
    for number, member in enumerate(members, 1):
        try:
            if (reading := _find(member, find, levels)) is None:
                raise DataError("unknown format: it is unlike the first")
            yield from reading()
        except DataError as error:
            yield DataError(f"entry {number} of {quoted(key)}: {error}")


def _read(outer: Fields, readings: list[Reading], is_list: bool) -> Iterator[Draft | DataError]:
    runs = [run for reading in readings for run in reading()]
    # Around a list of runs, an id or a score is the collection's.
    if len(runs) == 1 and not is_list and isinstance(runs[0], Draft):
        fill_in(runs[0], outer)
        runs[0].id = runs[0].id or _thread(outer)
        runs[0].aliases += (as_name(outer.get("trial_name")),)
    yield from runs


def _thread(state: Fields) -> str | None:
    """LangGraph's snapshots of one thread are one run."""
    holders = state, state.get("checkpoint"), dig(state, "config", "configurable")
    return next(filter(None, (as_name(dig(one, "thread_id")) for one in holders)), None)
