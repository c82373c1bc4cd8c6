"""`rl-reward init`."""

from pathlib import Path
from typing import Annotated

import typer

from rl_reward_pipeline.cli.options import ConfigOption


def init(
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to write.")] = Path(),
    config: ConfigOption = None,
) -> None:
    """Write a commented rl_reward.toml and a synthetic example history."""
    from rl_reward_pipeline.example.project import write_example_project
    from rl_reward_pipeline.pipeline.config import CONFIG_NAME

    file = folder / (config or CONFIG_NAME)
    write_example_project(file)
    option = "" if file == Path(CONFIG_NAME) else f" --config {file}"
    print(f"Wrote {file}, with a synthetic history beside it. Next: rl-reward run{option}")
