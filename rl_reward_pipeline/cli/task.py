"""`rl-reward task`."""

from typing import Annotated

import typer

from rl_reward_pipeline.cli.options import ConfigOption, JsonOption, ScorerOption
from rl_reward_pipeline.cli.terminal import TerminalProgress, print_json, results_console


def task(
    wanted: Annotated[
        str, typer.Argument(metavar="ID", help="A queue row's id, or a stored run's or task's.")
    ],
    scorer: ScorerOption = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Show the rewards of one queue task, read live, or of one stored run."""
    from rl_reward_pipeline.pipeline.config import load_config
    from rl_reward_pipeline.pipeline.lookup import Lookup
    from rl_reward_pipeline.pipeline.project import Project

    with Project(load_config(config), TerminalProgress(), scorer) as project:
        lookup = Lookup(project)
        runs = lookup.find(wanted)
        if not runs[0].rows and (others := lookup.relatives(runs[0].trajectory)):
            project.progress.say(f"It has no steps of its own. See tasks {', '.join(others)}.")
    if as_json:
        for row in (row for run in runs for row in run.rows):
            print_json(row)
        return
    from rl_reward_pipeline.cli.timeline import print_run

    console = results_console()
    for position, run in enumerate(runs):
        console.line(min(position, 1))
        print_run(console, run)
