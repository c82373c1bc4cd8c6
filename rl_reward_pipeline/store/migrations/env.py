"""Alembic's entry point. `store.migrate` hands it an open connection."""

from alembic import context

from rl_reward_pipeline.store import schema

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=schema.metadata,
    version_table=schema.VERSION_TABLE,
    render_as_batch=True,
)
context.run_migrations()
