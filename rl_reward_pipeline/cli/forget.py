"""`rl-reward forget`."""

from datetime import datetime
from typing import Annotated

import typer

from rl_reward_pipeline.cli.options import ConfigOption, JsonOption
from rl_reward_pipeline.cli.terminal import TerminalProgress, print_json
from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.plain_text import counted, printable


def forget(
    runs: Annotated[
        list[str] | None, typer.Option("--run", metavar="ID", help="A run. May be repeated.")
    ] = None,
    tasks: Annotated[
        list[str] | None,
        typer.Option("--task", metavar="ID", help="A task, with all its attempts, now and later."),
    ] = None,
    before: Annotated[
        datetime | None,
        typer.Option(formats=["%Y-%m-%d"], help="Every run of an earlier day (UTC)."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List them; remove nothing.")] = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Remove runs from the store and from what was derived from it, and keep them out."""
    from rl_reward_pipeline.pipeline.config import load_config
    from rl_reward_pipeline.pipeline.forget import would_forget
    from rl_reward_pipeline.pipeline.project import Project
    from rl_reward_pipeline.pipeline.status import commands_turn
    from rl_reward_pipeline.store.forget import Selection

    if not (runs or tasks or before):
        raise UsageError("Say what to forget, with --run, --task or --before.")
    selection = Selection(frozenset(runs or ()), frozenset(tasks or ()), before and before.date())
    with Project(load_config(config), TerminalProgress()) as project:
        removed = would_forget(project, selection)
        if not dry_run:
            from rl_reward_pipeline.defs.local_run import local_run

            with commands_turn(project), local_run(project) as graph:
                removed = graph.forget(selection)
    if as_json:
        print_json({"forgotten": removed, "dry_run": dry_run})
    elif dry_run:
        print(*map(printable, removed), f"Would forget {counted(len(removed), 'run')}.", sep="\n")
    else:
        print(f"Forgot {counted(len(removed), 'run')}. Models, reports and exports are up to date.")
