"""Scored runs without their text: all of them for the viewer, and a few for the report."""

from collections import Counter
from collections.abc import Generator, Iterable
from datetime import date
from itertools import islice
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa

from rl_reward_pipeline.core.run_header import RunHeader
from rl_reward_pipeline.store.database import select_in
from rl_reward_pipeline.store.diagnoses import as_overridden, decode_diagnosis
from rl_reward_pipeline.store.schema import scored_runs, source_files, tasks, trajectories
from rl_reward_pipeline.store.sums import streamed


class ListedRun(NamedTuple):
    id: str
    steps: int
    day: date
    label: str


class _Part(msgspec.Struct, gc=False):
    agent: str


_decode_parts = msgspec.json.Decoder(list[_Part]).decode
_decode_flags = msgspec.json.Decoder(list[str]).decode
_runs, _scored = trajectories.c, scored_runs.c
_SCORED = trajectories.join(scored_runs, _scored.trajectory_id == _runs.id)
_DATED = _runs.day_basis == "finished"
_NEWEST_FIRST = _DATED.desc(), _runs.day.desc(), _runs.sequence.desc()

HEADERS = sa.select(
    *_runs["id", "task_id", "day", "day_basis", "sequence", "agent", "source"],
    _scored.label,
    _runs.step_count,
    *_scored["rewarded_steps", "mean_reward", "novelty", "parts", "flags"],
    as_overridden("diagnosis"),
).select_from(_SCORED)


def header_of(row: Any) -> RunHeader:
    """From a row of `HEADERS`."""
    *plain, parts, flags, diagnosis = row
    return RunHeader._make(
        (
            *plain,
            tuple([part.agent for part in _decode_parts(parts)]),
            _decode_flags(flags) if flags else (),
            decode_diagnosis(diagnosis) if diagnosis else None,
        )
    )


def run_headers(connection: sa.Connection, run_ids: Iterable[str] | None = None) -> list[RunHeader]:
    """Of these runs, or of all, newest first. Those with no date come last."""
    if run_ids is None:
        rows = streamed(connection, HEADERS)
    else:
        rows = select_in(connection, HEADERS, _runs.id, run_ids)
    headers = map(header_of, rows)
    return sorted(headers, key=lambda run: (run.is_dated, run.day, run.sequence), reverse=True)


def sources_by_file(connection: sa.Connection) -> dict[str, str]:
    """The configured source that holds each file, where that is known."""
    query = sa.select(*source_files.c["name", "source"]).where(source_files.c.source.is_not(None))
    return dict(connection.execute(query).all())


def newest_runs(
    connection: sa.Connection, *, day: date | None = None, label: str | None = None
) -> Generator[ListedRun, None, None]:
    """In the order of `run_headers`, and only as far as they are read."""
    query = sa.select(_runs.id, _runs.step_count, _runs.day, _scored.label).select_from(_SCORED)
    query = query if day is None else query.where(_runs.day == day)
    query = query if label is None else query.where(_scored.label == label)
    for dated in (_DATED, ~_DATED):  # apart, so that the index of days gives the order
        in_order = query.where(dated).order_by(_runs.day.desc(), _runs.sequence.desc())
        yield from map(ListedRun._make, streamed(connection, in_order))


def most_telling(connection: sa.Connection, count: int) -> list[list[str]]:
    """Four rankings: the latest failures, the surest blame, the lowest rewards, the latest runs."""
    failed, ids = _scored.label == "failure", sa.select(_runs.id).select_from(_SCORED)

    def latest(label: str | None = None) -> list[str]:
        return [run.id for run in islice(newest_runs(connection, label=label), count)]

    def first(among: sa.ColumnElement[bool], order: sa.ColumnElement[Any]) -> list[str]:
        query = ids.where(among).order_by(order, *_NEWEST_FIRST).limit(count)
        return list(connection.scalars(query))

    return [
        latest("failure"),
        first(failed, sa.func.coalesce(as_overridden("blame"), 0.0).desc()),
        first(_scored.mean_reward.is_not(None), _scored.mean_reward),
        latest(),
    ]


def latest_successes(connection: sa.Connection, run_ids: Iterable[str]) -> dict[str, str]:
    """For each of the runs that failed, the newest success at its task, where there is one."""
    attempts = sa.select(_runs.id, _runs.task_id).select_from(_SCORED)
    failures = list(
        select_in(connection, attempts.where(_scored.label == "failure"), _runs.id, run_ids)
    )
    won = attempts.where(_scored.label == "success").order_by(*_NEWEST_FIRST)
    newest: dict[str, str] = {}
    for run_id, task_id in select_in(connection, won, _runs.task_id, (t for _, t in failures)):
        newest.setdefault(task_id, run_id)
    return {run_id: newest[task_id] for run_id, task_id in failures if task_id in newest}


def score_versions(connection: sa.Connection, run_ids: Iterable[str]) -> dict[str, tuple[str, str]]:
    """What each run's rows were made from. None is given of one that is to be scored again."""
    query = (
        sa.select(_runs.id, tasks.c.inputs_key, _scored.lineage_key)
        .select_from(_SCORED.join(tasks, tasks.c.task_id == _runs.task_id))
        .where(tasks.c.scored_with.is_not(None), ~tasks.c.incomplete)
    )
    rows = select_in(connection, query, _runs.id, run_ids)
    return {run_id: (inputs, lineage) for run_id, inputs, lineage in rows}


def outcomes_since(connection: sa.Connection, sequence: int) -> Counter[str]:
    """Of the runs that were stored or changed after the one with this number."""
    query = sa.select(_scored.label).select_from(_SCORED).where(_runs.sequence > sequence)
    return Counter(label for (label,) in streamed(connection, query))
