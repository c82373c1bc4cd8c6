"""Compressed bodies and scores, and what sums by day need."""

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
    _kinds_of_failure()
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
    for rows in _batches(old, doing):
        op.bulk_insert(new, [{**row, text: packed(row[text].encode())} for row in rows])
    op.drop_table(old.name)


def _batches(table: sa.TableClause, doing: str) -> Iterator[Sequence[Any]]:
    connection, progress = op.get_bind(), context.config.attributes["progress"]
    count = connection.execute(sa.select(sa.func.count()).select_from(table)).scalar_one()
    with connection.execute(sa.select(table).execution_options(yield_per=_ROWS_AT_ONCE)) as rows:
        if count:
            batches = rows.mappings().partitions(_ROWS_AT_ONCE)
            yield from progress.track(batches, doing, ceil(count / _ROWS_AT_ONCE))


def _kinds_of_failure() -> None:
    on_sqlite = op.get_bind().dialect.name == "sqlite"
    # PostgreSQL reads no field of JSON that has a NUL anywhere in it.
    kind = (
        "json_extract(diagnosis, '$.kind')"
        if on_sqlite
        else """substring(diagnosis FROM '"kind":"([^"]*)"')"""
    )
    for table in ("scored_runs", "model_diagnoses"):
        op.add_column(table, sa.Column("kind", sa.Text()))
        op.execute(f"UPDATE {table} SET kind = {kind} WHERE diagnosis IS NOT NULL")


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
    op.add_column("agent_credits", sa.Column("day", sa.Date()))
    queued = sa.column("scripted") == sa.true()
    op.create_index(
        "ix_families", "trajectories", ["family_id"], sqlite_where=queued, postgresql_where=queued
    )
