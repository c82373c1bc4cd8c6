"""`rl-reward worker`."""

import os
from typing import Annotated

import typer

from rl_reward_pipeline.cli.options import ConfigOption


def worker(
    processes: Annotated[int, typer.Option(min=1, help="How many steps to take at once.")] = 1,
    config: ConfigOption = None,
) -> None:
    """Execute the cluster's steps on this machine, until Ctrl-C."""
    from rl_reward_pipeline.defs.cluster import run_worker
    from rl_reward_pipeline.defs.instance import dagster_environment
    from rl_reward_pipeline.pipeline.config import load_config

    settings = load_config(config)
    os.environ.update(dagster_environment(settings))
    run_worker(settings, f"rl-reward-{os.getpid()}", processes)
