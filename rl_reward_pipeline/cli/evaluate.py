"""`rl-reward evaluate`."""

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
from rl_reward_pipeline.core.errors import DataError, UsageError
from rl_reward_pipeline.core.plain_text import counted, printable

if TYPE_CHECKING:
    from rl_reward_pipeline.evaluation.results import Evaluation


def evaluate(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH...]", help="Logs or folders; without any, the store."),
    ] = None,
    labels: LabelsOption = None,
    refit: Annotated[
        bool, typer.Option("--refit", help="Measure the reward as refitted to the labels.")
    ] = False,
    scorer: ScorerOption = None,
    strict: StrictOption = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Measure the scorers against fixed rules and baselines, with step labels or without."""
    from rl_reward_pipeline.model.engine import RewardEngine
    from rl_reward_pipeline.pipeline.config import load_config
    from rl_reward_pipeline.pipeline.evaluate import evaluate_given, evaluate_store
    from rl_reward_pipeline.pipeline.given_files import read_given
    from rl_reward_pipeline.pipeline.given_labels import rows_in
    from rl_reward_pipeline.pipeline.labels import configured_fault, labels_beside, project_labels
    from rl_reward_pipeline.pipeline.project import Project

    settings, progress = load_config(config, required=not paths), TerminalProgress()
    if refit:
        refitting = settings.evaluation.model_copy(update={"refit": True})
        settings = settings.model_copy(update={"evaluation": refitting})
    rows, rejected = rows_in(labels or []), 0
    if fault := configured_fault(settings):
        if not rows:
            raise fault
        progress.warn(f"The configured labels were not used: {fault}")
    with Project(settings, progress, scorer) as project:
        if paths:
            engine = RewardEngine(settings, scorer, progress=progress)
            found = read_given(paths, settings, progress)
            known, rejected = labels_beside(project, found.runs, rows), len(found.rejected)
        else:
            project.require_store()
            known = project_labels(project, rows)
        if refit and known.is_empty:
            raise UsageError("--refit needs step labels: pass --labels FILE.")
        if paths:
            evaluation = evaluate_given(found.runs, known, engine, settings)
        else:
            evaluation = evaluate_store(project, known)
    if evaluation.labels:
        rejected += evaluation.labels.unknown_steps + evaluation.labels.unreadable
        for problem in evaluation.labels.problems:
            progress.warn(problem)
    (print_json if as_json else _print_evaluation)(evaluation)
    if strict and rejected:
        raise DataError(f"--strict: rejected {counted(rejected, 'record')}.")


def _print_evaluation(evaluation: "Evaluation") -> None:
    from rich import box
    from rich.table import Table

    from rl_reward_pipeline.evaluation.results import MEASURES
    from rl_reward_pipeline.evaluation.tables import (
        cause_rows,
        detail_rows,
        model_cause_rows,
        novelty_rows,
        pick_rows,
        to_label_rows,
        verdict_rows,
    )

    console = results_console()
    console.print(f"{evaluation.summary}\n", style="bold", soft_wrap=True)
    kinds = verdict_rows, detail_rows, cause_rows, model_cause_rows, pick_rows, novelty_rows
    tables = [rows_of(evaluation) for rows_of in (*kinds, to_label_rows)]
    for rows in filter(None, tables):
        table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
        for title in rows[0]:
            table.add_column(title, overflow="fold")
        for row in rows:
            table.add_row(*map(printable, row.values()))
        console.print(table, "")
    sizes = {"task": evaluation.tasks, "run": evaluation.runs, "step": evaluation.steps}
    lines = [
        f"{', '.join(counted(n, noun) for noun, n in sizes.items())}. Brackets hold 95% intervals.",
        f"Outcome AUROC: {MEASURES[evaluation.outcome_measure]}.",
    ]
    if labels := evaluation.labels:
        if labels.good + labels.bad:
            lines.append(f"Matched AUROC: {MEASURES[labels.measure]}.")
        causes = f", {labels.cause:,} cause" if labels.cause else ""
        causes += f"; {labels.model_cause:,} cause from a model" if labels.model_cause else ""
        lines.append(
            f"Labels: {labels.good:,} good, {labels.bad:,} bad, {labels.neutral:,} neutral{causes}."
        )
    if evaluation.unbeaten_baselines:
        unbeaten = ", ".join(evaluation.unbeaten_baselines)
        lines.append(f"Baselines that {evaluation.scorer} does not clearly beat: {unbeaten}.")
    for line in (*lines, *evaluation.notes):
        console.print(printable(line), soft_wrap=True)
