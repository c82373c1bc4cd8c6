"""The errors that the latest runs met. They are in the runs' text, so the older are not read."""

from collections import Counter, defaultdict
from collections.abc import Generator, Mapping
from contextlib import closing
from datetime import date
from itertools import islice

import sqlalchemy as sa

from rl_reward_pipeline.reports.error_groups import Errors, gist
from rl_reward_pipeline.reports.selection import in_batches
from rl_reward_pipeline.reports.step_text import error_line
from rl_reward_pipeline.store.database import Store
from rl_reward_pipeline.store.report_runs import failed_weak_steps
from rl_reward_pipeline.store.run_headers import ListedRun, newest_runs
from rl_reward_pipeline.store.sums import Helpers, Measure, by_day, keep_sums

_EXAMINED_BATCHES = 100


def keep_errors(store: Store, helpers: Helpers) -> None:
    with store.read() as connection:
        runs, _ = _examined(newest_runs(connection))
    keep_sums(store, _ERRORS, {run.day for run in runs}, helpers)


def latest_errors(connection: sa.Connection) -> Errors:
    runs, are_partial = _examined(newest_runs(connection))
    days = by_day(connection, _ERRORS, {run.day for run in runs})
    by_run, by_outcome = {}, defaultdict[str, Counter[str]](Counter)
    for run in runs:
        if error := days[run.day].get(run.id):
            by_run[run.id] = error
            by_outcome[run.label][error] += 1
    return Errors(by_run, by_outcome, are_partial)


def _examined(newest: Generator[ListedRun, None, None]) -> tuple[list[ListedRun], bool]:
    """The first of the runs, and whether any are left."""
    with closing(newest):
        batches = in_batches(newest)
        runs = [run for batch in islice(batches, _EXAMINED_BATCHES) for run in batch]
        return runs, next(batches, None) is not None


def _add_up(connection: sa.Connection, days: Mapping[date, dict[str, str]]) -> None:
    """By run, the error of its likeliest cause or its lowest step."""
    for day, errors in days.items():
        runs, _ = _examined(newest_runs(connection, day=day))
        for batch in in_batches(runs):
            for run_id, step in failed_weak_steps(connection, (run.id for run in batch)):
                if line := error_line(step):
                    errors[run_id] = gist(line)


_ERRORS = Measure("errors", dict[str, str], _add_up)
