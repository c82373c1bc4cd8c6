"""Compressed bodies, scores and diagnoses, and what sums by day need."""

import json
from collections.abc import Iterator, Sequence
from math import ceil
from typing import Any

import sqlalchemy as sa
from alembic import context, op

from rl_reward_pipeline.store.packing import packed

revision = "0003"
down_revision = "0002"

_ROWS_AT_ONCE = 200


def upgrade() -> None:
    _compress("trajectory_bodies", ["trajectory_id"], [], "body", "Compressing runs")
    _compress("scorer_scores", ["task_id", "scorer"], ["key"], "scores", "Compressing scores")
    op.add_column("scorer_scores", sa.Column("gaps", sa.Boolean()))
    _compress_diagnoses("scored_runs")
    _compress_diagnoses("model_diagnoses")
    _days()
    _sums()


def _compress(name: str, keys: list[str], others: list[str], text: str, doing: str) -> None:
    """Puts in the table's place one whose `text` is compressed."""
    op.rename_table(name, f"{name}_plain")
    old = sa.table(f"{name}_plain", *map(sa.column, [*keys, *others, text]))
    new = op.create_table(
        name,
        *(sa.Column(key, sa.Text(), primary_key=True) for key in keys),
        *(sa.Column(other, sa.Text(), nullable=False) for other in others),
        sa.Column(text, sa.LargeBinary(), nullable=False),
    )
    for rows in _batches(sa.select(old), doing):
        op.bulk_insert(new, [row._asdict() | {text: packed(row[-1].encode())} for row in rows])
    op.drop_table(old.name)


def _batches(query: sa.Select[*tuple[Any, ...]], doing: str) -> Iterator[Sequence[Any]]:
    connection, progress = op.get_bind(), context.config.attributes["progress"]
    count = connection.execute(
        sa.select(sa.func.count()).select_from(query.subquery())
    ).scalar_one()
    with connection.execute(query.execution_options(yield_per=_ROWS_AT_ONCE)) as rows:
        if count:
            batches = rows.partitions(_ROWS_AT_ONCE)
            yield from progress.track(batches, doing, ceil(count / _ROWS_AT_ONCE))


def _compress_diagnoses(name: str) -> None:
    """Each one's kind gets a column, since SQL can no longer read it."""
    op.alter_column(name, "diagnosis", new_column_name="plain")
    op.add_column(name, sa.Column("diagnosis", sa.LargeBinary()))
    op.add_column(name, sa.Column("kind", sa.Text()))
    binary = sa.column("diagnosis", sa.LargeBinary())
    table = sa.table(name, binary, *map(sa.column, ["trajectory_id", "plain", "kind"]))
    diagnosed = sa.select(*table.c["trajectory_id", "plain"]).where(table.c.plain.is_not(None))
    update = table.update().where(table.c.trajectory_id == sa.bindparam("run"))
    for rows in _batches(diagnosed, "Compressing diagnoses"):
        values = [
            {"run": run, "diagnosis": packed(text.encode()), "kind": json.loads(text)["kind"]}
            for run, text in rows
        ]
        op.get_bind().execute(update, values)
    op.drop_column(name, "plain")


def _days() -> None:
    op.create_table(
        "days",
        sa.Column("day", sa.Date(), primary_key=True),
        sa.Column("changes", sa.BigInteger(), nullable=False),
    )
    op.execute("INSERT INTO days (day, changes) SELECT DISTINCT day, 0 FROM trajectories")


def _sums() -> None:
    op.create_table(
        "day_sums",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("day", sa.Date(), primary_key=True),
        sa.Column("changes", sa.BigInteger(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("body", sa.LargeBinary(), nullable=False),
    )
    queued = sa.column("scripted") == sa.true()
    op.create_index(
        "ix_families", "trajectories", ["family_id"], sqlite_where=queued, postgresql_where=queued
    )
