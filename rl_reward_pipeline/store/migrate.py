"""Running the Alembic migrations. Imported only when a store is not up to date."""

from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory

from rl_reward_pipeline.core.progress import Progress


def _alembic_config() -> Config:
    config = Config()
    folder = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", folder.replace("%", "%%"))
    return config


def is_known(revision: str) -> bool:
    scripts = ScriptDirectory.from_config(_alembic_config()).walk_revisions()
    return any(script.revision == revision for script in scripts)


def upgrade(connection: sa.Connection, progress: Progress) -> None:
    """Migrate inside the caller's transaction, so that an interruption changes nothing."""
    config = _alembic_config()
    config.attributes.update(connection=connection, progress=progress)
    command.upgrade(config, "head")
