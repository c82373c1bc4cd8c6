"""The Dagster instance that `rl-reward run`, `ui` and `worker` share."""

from pathlib import Path

import sqlalchemy as sa

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.files import write_text
from rl_reward_pipeline.pipeline.config import CONFIG_VARIABLE, Config
from rl_reward_pipeline.store.database import store_url

WORKSPACE_FILE = Path(__file__).with_name("workspace.yaml")
_INSTANCE_FILE = Path(__file__).with_name("dagster.yaml")

# The URL comes from the environment, since Dagster sends these settings to every worker.
_DATABASE_VARIABLE = "RL_REWARD_DAGSTER_DATABASE"
_POSTGRES_STORAGE = f"""
storage:
  postgres:
    postgres_url:
      env: {_DATABASE_VARIABLE}
"""


def dagster_environment(config: Config) -> dict[str, str]:
    """The variables that lead a Dagster process to this project and its instance.

    Dagster reads `dagster.yaml` only from its home. One that is there already is kept.
    """
    home, settings = config.state_dir / "dagster", _INSTANCE_FILE.read_text(encoding="utf-8")
    environment = {CONFIG_VARIABLE: str(config.file)}
    if config.cluster.broker:
        home, settings = config.state_dir / "dagster-cluster", settings + _POSTGRES_STORAGE
        url = store_url(config.store.url, config.root, config.state_dir)
        only_driver = url.set(drivername="postgresql+psycopg2")  # that dagster-postgres works with
        environment[_DATABASE_VARIABLE] = only_driver.render_as_string(hide_password=False)
    elif sa.make_url(f"sqlite:///{home}").database != str(home):  # as Dagster names its files
        raise UsageError(
            f"Dagster cannot keep its history under {config.root}: it would misread the ? or % "
            "in that path. Rename the folder."
        )
    if not (home / _INSTANCE_FILE.name).exists():
        write_text(home / _INSTANCE_FILE.name, settings)
    return {**environment, "DAGSTER_HOME": str(home)}
