"""`rl-reward diagnose`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rl_reward_pipeline.cli.options import ConfigOption, JsonOption, LabelsOption
from rl_reward_pipeline.cli.terminal import TerminalProgress, print_json, results_console
from rl_reward_pipeline.core.errors import DataError, UsageError
from rl_reward_pipeline.core.plain_text import counted, printable

if TYPE_CHECKING:
    from rl_reward_pipeline.core.diagnosis import Diagnosis
    from rl_reward_pipeline.diagnosis.asking.explainer import Plan
    from rl_reward_pipeline.pipeline.diagnoser import Diagnoser
    from rl_reward_pipeline.pipeline.project import Project


def diagnose(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[PATH...]", help="Logs or folders; - for standard input. Else the store."
        ),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Ask this language model about each failed run."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Count the requests, tokens and cost; send nothing.")
    ] = False,
    batch_out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the requests as an OpenAI batch.")
    ] = None,
    batch_in: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Read a batch's replies. May be repeated."),
    ] = None,
    causes: Annotated[
        bool, typer.Option("--causes", help="Show only what to mend first, not each run.")
    ] = False,
    labels: LabelsOption = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Fail if a record is rejected or an answer is unused.")
    ] = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Say why each failed run failed, and what to mend first. A language model is optional."""
    from rl_reward_pipeline.pipeline.config import load_config
    from rl_reward_pipeline.pipeline.outputs import check_output
    from rl_reward_pipeline.pipeline.project import Project

    if batch_in and (batch_out or dry_run):
        raise UsageError("--batch-in goes with neither --batch-out nor --dry-run.")
    if model is not None and not model.strip():
        raise UsageError("--model needs the name of a model.")
    if labels and not paths:
        raise UsageError("--labels goes with PATH. The store learns from `labels` in [evaluation].")
    with Project(load_config(config, required=not paths), TerminalProgress()) as project:
        if batch_out:
            check_output(batch_out, project.config, also=paths or [])
        left_out = 0 if paths else _warn_of_undiagnosed(project)
        diagnoser, rejected = _diagnoser(project, paths, model, labels or [])
        with diagnoser:
            if dry_run:
                _print_plan(diagnoser.plan(batch=bool(batch_out)), [], as_json)
            elif batch_out:
                files, plan = diagnoser.write_batch(batch_out)
                _print_plan(plan, files, as_json)
            else:
                diagnoser.read_batch(batch_in) if batch_in else diagnoser.ask()
                if diagnoser.diagnoses or not left_out:
                    _print(list(diagnoser.diagnoses.values()), causes, as_json)
    if strict and (rejected or diagnoser.problems):
        unused = counted(len(diagnoser.problems), "answer")
        raise DataError(f"--strict: rejected {counted(rejected, 'record')}; {unused} not used.")


def _diagnoser(
    project: "Project", paths: list[Path] | None, model: str | None, label_files: list[Path]
) -> tuple["Diagnoser", int]:
    """With the number of records that were rejected."""
    from rl_reward_pipeline.model.engine import RewardEngine
    from rl_reward_pipeline.pipeline.diagnoser import Diagnoser
    from rl_reward_pipeline.pipeline.given_files import read_given
    from rl_reward_pipeline.pipeline.given_labels import fit_given, labels_on, rows_in

    if paths:
        rows, given = rows_in(label_files), read_given(paths, project.config, project.progress)
        labels = labels_on(given.runs, rows, project.progress)
        engine = RewardEngine(project.config, progress=project.progress).for_blame()
        scored = fit_given(engine, given.runs, labels, project.progress).score(given.runs)
        return Diagnoser(project, scored, model), len(given.rejected) + len(
            labels.unused if labels else ()
        )
    return Diagnoser(project, model=model), 0


def _warn_of_undiagnosed(project: "Project") -> int:
    from rl_reward_pipeline.store.day_totals import count_undiagnosed

    if waiting := count_undiagnosed(project.require_store()):
        left_out = counted(waiting, "failed run")
        project.progress.warn(f"Left out {left_out} with no diagnosis yet. Run `rl-reward run`.")
    return waiting


def _print(diagnoses: Sequence["Diagnosis"], causes: bool, as_json: bool) -> None:
    from rl_reward_pipeline.cli.failures import print_diagnoses, print_kinds
    from rl_reward_pipeline.diagnosis.ranking import rank_kinds

    if not diagnoses:
        TerminalProgress().say("No run is known to have failed, so there is nothing to diagnose.")
    elif as_json:
        for line in [kind.summary() for kind in rank_kinds(diagnoses)] if causes else diagnoses:
            print_json(line)
    else:
        (print_kinds if causes else print_diagnoses)(results_console(), diagnoses)


def _print_plan(plan: "Plan", files: Sequence[Path], as_json: bool) -> None:
    from dataclasses import asdict

    if as_json:
        tokens = plan.prompt_tokens + plan.reply_tokens
        print_json({**asdict(plan), "tokens": tokens, "files": list(map(str, files))})
        return
    print(
        f"{counted(plan.requests, 'request')}: about {plan.prompt_tokens:,} prompt tokens and "
        f"{plan.reply_tokens:,} reply tokens."
    )
    if plan.cost is None:
        print("For the cost, set prompt_price and reply_price under [diagnosis].")
    else:
        print(f"Cost: about {plan.cost:,.4f}; {plan.highest_cost:,.4f} with the longest replies.")
    for count, what in (
        (plan.answered, "Already answered"),
        (plan.over_budget, "Beyond max_calls or max_tokens"),
        (plan.cut, "Cut to fit context_tokens"),
    ):
        if count:
            print(f"{what}: {counted(count, 'run')}.")
    for file in files:
        print(printable(f"Wrote {file}"))
