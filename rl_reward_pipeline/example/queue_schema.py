"""The tables of a work queue, for the example. A real queue's columns are found by reflection."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, JSONB

_JSON = sa.JSON(none_as_null=True).with_variant(JSONB(none_as_null=True), "postgresql")
_TEXTS = sa.JSON(none_as_null=True).with_variant(ARRAY(sa.Text), "postgresql")

metadata = sa.MetaData()
work_queue = sa.Table(
    "jr_work_queue",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    *(
        sa.Column(name, sa.String)
        for name in ("title", "status", "assigned_jr", "instruction_file")
    ),
    *(sa.Column(name, sa.Text) for name in ("instruction_content", "description")),
    *(sa.Column(name, sa.Text) for name in ("error_message", "status_message")),
    *(sa.Column(name, _JSON) for name in ("parameters", "result")),
    *(sa.Column(name, _TEXTS) for name in ("tags", "artifacts")),
    *(sa.Column(name, sa.Integer) for name in ("parent_task_id", "escalation_count")),
    sa.Column("use_rlm", sa.Boolean),
    *(sa.Column(f"{name}_at", sa.DateTime) for name in ("created", "started", "completed")),
)
dead_letters = sa.Table(
    "jr_failed_tasks_dlq",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("original_task_id", sa.Integer),
    sa.Column("failure_reason", sa.Text),
    sa.Column("created_at", sa.DateTime),
)
step_rewards = sa.Table(
    "jr_step_rewards",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("task_id", sa.ForeignKey(work_queue.c.id), nullable=False),
    sa.Column("step_number", sa.Integer, nullable=False),
    sa.Column("step_type", sa.String(30)),
    sa.Column("target_file", sa.String(500)),
    sa.Column("implicit_reward", sa.Float),
    sa.Column("verified_outcome", sa.String(20)),
    sa.Column("retry_decision", sa.String(20)),
    sa.Column("created_at", sa.DateTime, server_default=sa.func.now()),
    sa.UniqueConstraint("task_id", "step_number"),
)
exploration_log = sa.Table(
    "jr_exploration_log",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    *(sa.Column(name, sa.String(100)) for name in ("jr_type", "task_type", "task_outcome")),
    *(sa.Column(name, sa.Float) for name in ("novelty_score", "curiosity_bonus")),
    sa.Column("created_at", sa.DateTime),
)


def create_queue(
    url: str | sa.URL,
    rows: Sequence[Mapping[str, Any]],
    letters: Sequence[Mapping[str, Any]] = (),
) -> None:
    """Create the tables and fill them. A column that a row leaves out is NULL."""
    engine = sa.create_engine(url, poolclass=sa.NullPool)
    with engine.begin() as connection:
        metadata.create_all(connection)
        for table, given in ((work_queue, rows), (dead_letters, letters)):
            names = [name for name in table.c.keys() if any(name in row for row in given)]  # noqa: SIM118
            if given:
                filled = [{name: row.get(name) for name in names} for row in given]
                connection.execute(table.insert(), filled)
