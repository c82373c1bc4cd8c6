"""`rl-reward score`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rl_reward_pipeline.cli.options import (
    ConfigOption,
    JsonOption,
    LabelsOption,
    ScorerOption,
    StrictOption,
)
from rl_reward_pipeline.cli.terminal import (
    TerminalProgress,
    print_json,
    results_console,
)
from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.core.plain_text import counted

if TYPE_CHECKING:
    from rl_reward_pipeline.core.trajectory import ScoredRun

_RUNS_IN_FULL = 5
_RUNS_LISTED = 12


def score(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...", help="Logs, folders or instruction files; - for standard input."
        ),
    ],
    scorer: ScorerOption = None,
    labels: LabelsOption = None,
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
    from rl_reward_pipeline.model.engine import RewardEngine
    from rl_reward_pipeline.pipeline.config import load_config
    from rl_reward_pipeline.pipeline.given_files import read_given
    from rl_reward_pipeline.pipeline.given_labels import fit_given, labels_on, rows_in

    settings, progress = load_config(config, required=False), TerminalProgress()
    engine = RewardEngine(settings, scorer, progress=progress)
    if report:
        from rl_reward_pipeline.pipeline.given_report import check_report_folder, score_with_report

        page = check_report_folder(report, settings, paths)
    rows, found = rows_in(labels or []), read_given(paths, settings, progress)
    known = labels_on(found.runs, rows, progress)
    if report:
        runs = score_with_report(found, report, scorer, settings, progress, known)
    else:
        runs = fit_given(engine, found.runs, known, progress).score(found.runs)
    if as_json:
        for row in (row for run in runs for row in run.rows):
            print_json(row)
    else:
        _print_runs(runs, in_full=steps or len(runs) <= _RUNS_IN_FULL)
    if report:
        progress.say(f"Report: {page.absolute()}")
    if strict and (rejected := len(found.rejected) + (len(known.unused) if known else 0)):
        raise DataError(f"--strict: rejected {counted(rejected, 'record')}.")


def _print_runs(runs: Sequence["ScoredRun"], *, in_full: bool) -> None:
    from rl_reward_pipeline.cli.failures import print_kinds
    from rl_reward_pipeline.cli.timeline import print_overview, print_run

    console = results_console()
    if in_full:
        for position, run in enumerate(runs):
            console.line(min(position, 1))
            print_run(console, run)
    else:
        diagnoses = [run.diagnosis for run in runs if run.diagnosis]
        print_kinds(console, diagnoses)
        listed = runs if len(runs) <= _RUNS_LISTED else sorted(runs, key=_worth)[:_RUNS_LISTED]
        print_overview(console, listed)
        steps = counted(sum(len(run.rows) for run in runs), "step")
        shown = f"; the table has {len(listed)}" if len(listed) < len(runs) else ""
        console.print(f"{len(runs):,} runs, {steps}, {len(diagnoses):,} failed{shown}.")
        console.print("--steps shows each step; --report DIR, a page; `diagnose`, each failure.")


def _worth(run: "ScoredRun") -> tuple[bool, float]:
    """Failures first, the surest at the top; then the other runs, from the lowest reward."""
    if run.diagnosis:
        return False, -run.diagnosis.confidence
    return True, run.mean_reward or 0.0
