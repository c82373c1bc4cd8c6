"""`rl-reward score`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rl_reward_pipeline.cli.options import ConfigOption, JsonOption, ScorerOption, StrictOption
from rl_reward_pipeline.cli.terminal import (
    TerminalProgress,
    print_json,
    results_console,
    warn_of_rejections,
)
from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.core.plain_text import counted

if TYPE_CHECKING:
    from rl_reward_pipeline.core.trajectory import ScoredRun

_RUNS_IN_FULL = 5


def score(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Logs, folders or instruction files.")
    ],
    scorer: ScorerOption = None,
    steps: Annotated[
        bool, typer.Option("--steps", help="Show every step, however many runs there are.")
    ] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write an HTML report in this folder.")
    ] = None,
    strict: StrictOption = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Score files or folders, learning from just those. Needs no set-up, and stores nothing."""
    from rl_reward_pipeline.pipeline.config import load_config
    from rl_reward_pipeline.pipeline.loose import loose_sources, read_loose, score_loose
    from rl_reward_pipeline.scorers.active import active_scorers

    settings, progress = load_config(config, required=False), TerminalProgress()
    active = active_scorers(settings.scorers, scorer)
    if report:
        from rl_reward_pipeline.pipeline import loose_report

        page = loose_report.check_report_folder(report)
    read = loose_report.read_unshaped if report else read_loose
    found = read(loose_sources(paths, settings), settings, progress)
    warn_of_rejections(found.rejected)
    if not found.tasks:
        raise DataError(f"No run could be read from {', '.join(map(str, paths))}.")
    if report:
        scored = loose_report.score_with_report(found, report, scorer, settings, progress)
    else:
        scored = list(score_loose(found.tasks, active, settings, progress))
    runs = found.in_order(scored)
    if as_json:
        for row in (row for run in runs for row in run.rows):
            print_json(row)
    else:
        _print_runs(runs, in_full=steps or len(runs) <= _RUNS_IN_FULL)
    if report:
        progress.say(f"Report: {page.absolute()}")
    if strict and found.rejected:
        raise DataError(f"--strict: rejected {counted(len(found.rejected), 'record')}.")


def _print_runs(runs: Sequence["ScoredRun"], *, in_full: bool) -> None:
    from rl_reward_pipeline.cli.timeline import print_overview, print_run

    console = results_console()
    if in_full:
        for position, run in enumerate(runs):
            console.line(min(position, 1))
            print_run(console, run)
    else:
        print_overview(console, runs)
        steps = counted(sum(len(run.rows) for run in runs), "step")
        console.print(
            f"{len(runs):,} runs, {steps}. --steps shows each step; --report DIR, a page."
        )
