"""A fault of Dagster's own database, such as a full disk, as one line."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg
import sqlalchemy as sa

from rl_reward_pipeline.store.database import unusable

# The store and the queues name their own faults, so any that is left is Dagster's.
_FAULTS = (sa.exc.DBAPIError, sqlite3.Error)


class _UnwrittenEvent(BaseException):
    """Dagster's log handler would print an Exception, with its SQL, at each event."""


@contextmanager
def opened_instance(home: str) -> Iterator[dg.DagsterInstance]:
    name = f"Dagster's history at {home}"
    try:
        with dg.DagsterInstance.from_config(home) as instance:
            _stop_at_unwritten_events(instance)
            yield instance
    except _UnwrittenEvent as stop:
        raise unusable(name, stop.args[0]) from None
    except _FAULTS as error:
        raise unusable(name, error) from None


def _stop_at_unwritten_events(instance: Any) -> None:
    write = instance.handle_new_event

    def write_or_stop(*arguments: Any, **options: Any) -> None:
        try:
            write(*arguments, **options)
        except _FAULTS as error:
            raise _UnwrittenEvent(error) from None

    instance.handle_new_event = write_or_stop
