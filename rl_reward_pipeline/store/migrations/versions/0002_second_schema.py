"""The second schema."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _scripted_runs()
    _identities_of_runs()
    _diagnoses()
    _flags()
    _labels()


def _scripted_runs() -> None:
    op.add_column(
        "trajectories",
        sa.Column("scripted", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    op.execute("UPDATE trajectories SET scripted = TRUE WHERE format = 'queue'")


def _identities_of_runs() -> None:
    """They are filled in when the logs are next read."""
    op.add_column("source_files", sa.Column("source", sa.Text()))
    op.add_column("source_files", sa.Column("notes", sa.Text()))
    op.create_table(
        "run_identities",
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("id", sa.Text()),
        sa.Column("task_id", sa.Text()),
        sa.Column("name", sa.Text(), nullable=False, index=True),
        sa.Column("mark", sa.Text(), nullable=False),
        sa.Column("trail", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("finished", sa.Double()),
        sa.Column("outcome", sa.Double()),
        sa.Column("outcome_field", sa.Text(), nullable=False),
        sa.Column("clash", sa.Text(), nullable=False),
    )
    op.create_table(
        "run_sightings",
        sa.Column("file", sa.Text(), primary_key=True),
        sa.Column("version", sa.Text(), primary_key=True),
        sa.Column("key", sa.Text(), nullable=False, index=True),
        sa.Column("current", sa.Boolean(), nullable=False),
    )


def _diagnoses() -> None:
    op.add_column("scored_runs", sa.Column("diagnosis", sa.Text()))
    op.add_column("step_rows", sa.Column("blame_reason", sa.Text()))
    op.create_table(
        "model_diagnoses",
        sa.Column("trajectory_id", sa.Text(), primary_key=True),
        sa.Column("asker", sa.Text(), nullable=False),
        sa.Column("diagnosis", sa.Text(), nullable=False),
        sa.Column("breaking_step", sa.Integer(), nullable=False),
        sa.Column("blame", sa.Double(), nullable=False),
        sa.Column("blame_reason", sa.Text(), nullable=False),
    )


def _flags() -> None:
    for table in ("scored_runs", "step_rows"):
        op.add_column(table, sa.Column("flags", sa.Text()))


def _labels() -> None:
    op.create_table(
        "step_labels",
        sa.Column("trajectory_id", sa.Text(), primary_key=True),
        sa.Column("step_index", sa.Integer(), primary_key=True),
        sa.Column("label", sa.Text(), primary_key=True),
        sa.Column("origin", sa.Text(), primary_key=True),
        sa.Column("given_by", sa.Text(), primary_key=True),
        sa.Column("step_key", sa.Text()),
        sa.Column("outdated", sa.Boolean(), nullable=False),
    )
