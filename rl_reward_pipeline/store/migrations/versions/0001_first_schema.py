"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "agent_credits",
        sa.Column("unit", sa.Text(), nullable=False),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("credit", sa.Double(), nullable=False),
    )
    op.create_table("changes", sa.Column("count", sa.BigInteger(), nullable=False))
    op.create_table(
        "documents",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "forgotten",
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("kind", "value"),
    )
    op.create_table(
        "lineages",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("lineage", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_table(
        "models",
        sa.Column("scorer", sa.Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("settings_key", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("summary", sa.Text(), nullable=False),
        sa.Column("figures", sa.JSON(), nullable=False),
        sa.Column("history_runs", sa.Integer(), nullable=False),
        sa.Column("trained_at", sa.Double(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("scorer", "number"),
    )
    op.create_table(
        "rejections",
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("position", sa.Integer(), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("line", sa.BigInteger()),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("excerpt", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("source", "position"),
    )
    op.create_table(
        "scored_runs",
        sa.Column("trajectory_id", sa.Text(), nullable=False),
        sa.Column("lineage_key", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("label_reason", sa.Text(), nullable=False),
        sa.Column("final_outcome", sa.Double()),
        sa.Column("rewarded_steps", sa.Integer(), nullable=False),
        sa.Column("mean_reward", sa.Double()),
        sa.Column("min_reward", sa.Double()),
        sa.Column("novelty", sa.Double()),
        sa.Column("breaking_step", sa.Integer()),
        sa.Column("blame", sa.Double()),
        sa.Column("blame_reason", sa.Text(), nullable=False),
        sa.Column("advantage_reason", sa.Text(), nullable=False),
        sa.Column("parts", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("trajectory_id"),
    )
    op.create_table(
        "scorer_cache",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("task_id", sa.Text(), nullable=False),
        sa.Column("value", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    op.create_index("ix_scorer_cache_task_id", "scorer_cache", ["task_id"])
    op.create_table(
        "scorer_scores",
        sa.Column("task_id", sa.Text(), nullable=False),
        sa.Column("scorer", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("scores", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("task_id", "scorer"),
    )
    op.create_table(
        "shaped_outcomes",
        sa.Column("trajectory_id", sa.Text(), nullable=False),
        sa.Column("settings_key", sa.Text(), nullable=False),
        sa.Column("raw", sa.Double()),
        sa.Column("shaped", sa.Double()),
        sa.Column("final", sa.Double()),
        sa.Column("shaping", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("trajectory_id"),
    )
    op.create_table(
        "source_files",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "step_rows",
        sa.Column("trajectory_id", sa.Text(), nullable=False),
        sa.Column("step_index", sa.Integer(), nullable=False),
        sa.Column("agent", sa.Text()),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("target", sa.Text()),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("reward", sa.Double()),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("credit", sa.Double()),
        sa.Column("blame", sa.Double()),
        sa.Column("advantage", sa.Double()),
        sa.Column("novelty", sa.Double()),
        sa.Column("retry", sa.Text()),
        sa.Column("scores", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("trajectory_id", "step_index"),
    )
    op.create_table(
        "tasks",
        sa.Column("task_id", sa.Text(), nullable=False),
        sa.Column("inputs_key", sa.Text(), nullable=False),
        sa.Column("lot", sa.Integer(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("scored_with", sa.Text()),
        sa.Column("incomplete", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("task_id"),
    )
    op.create_table(
        "trajectories",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("task_id", sa.Text(), nullable=False),
        sa.Column("family_id", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("format", sa.Text(), nullable=False),
        sa.Column("content_hash", sa.Text(), nullable=False),
        sa.Column("sequence", sa.BigInteger(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("day_basis", sa.Text(), nullable=False),
        sa.Column("changed_at", sa.Double(), nullable=False),
        sa.Column("agent", sa.Text()),
        sa.Column("outcome", sa.Double()),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("agent_at_fault", sa.Boolean(), nullable=False),
        sa.Column("step_count", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_trajectories_day", "trajectories", ["day"])
    op.create_index("ix_trajectories_sequence", "trajectories", ["sequence"])
    op.create_index("ix_trajectories_task_id", "trajectories", ["task_id"])
    op.create_table(
        "trajectory_bodies",
        sa.Column("trajectory_id", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("trajectory_id"),
    )
    op.execute("INSERT INTO changes (count) VALUES (0)")
