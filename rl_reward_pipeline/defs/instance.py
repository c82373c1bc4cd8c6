"""The Dagster instance that `rl-reward run` and `rl-reward ui` share."""

from pathlib import Path

from rl_reward_pipeline.config.project import Config
from rl_reward_pipeline.files import write_text

WORKSPACE_FILE = Path(__file__).with_name("workspace.yaml")
_INSTANCE_FILE = Path(__file__).with_name("dagster.yaml")


def dagster_home(config: Config) -> Path:
    """Dagster reads its settings only from here. A file that the user has edited is kept."""
    home = config.state_dir / "dagster"
    if not (home / _INSTANCE_FILE.name).exists():
        write_text(home / _INSTANCE_FILE.name, _INSTANCE_FILE.read_text(encoding="utf-8"))
    return home
