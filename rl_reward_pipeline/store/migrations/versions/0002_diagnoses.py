"""Format 2: diagnoses."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("scored_runs", sa.Column("diagnosis", sa.Text()))
    op.add_column("step_rows", sa.Column("blame_reason", sa.Text()))
