"""`rl-reward run`."""

import gc
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from rl_reward_pipeline.cli.options import ConfigOption, JsonOption, StrictOption
from rl_reward_pipeline.cli.terminal import (
    TerminalProgress,
    print_error,
    print_json,
)
from rl_reward_pipeline.core.plain_text import counted, printable

if TYPE_CHECKING:
    from rl_reward_pipeline.defs.local_run import LocalRun
    from rl_reward_pipeline.pipeline.night import Night
    from rl_reward_pipeline.pipeline.project import Project
    from rl_reward_pipeline.pipeline.summary import Summary
    from rl_reward_pipeline.sources.account import Account

_JOB = "rl-reward run"
_FEW = 0.1  # of the stored runs


def run(
    retrain: Annotated[bool, typer.Option("--retrain", help="Train the models again.")] = False,
    strict: StrictOption = False,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Read the sources, score what is stale, and write the reports."""
    with _importing():
        from rl_reward_pipeline.model.engine import RewardEngine
        from rl_reward_pipeline.pipeline.config import load_config
        from rl_reward_pipeline.pipeline.ingest import check_log_paths
        from rl_reward_pipeline.pipeline.night import Night
        from rl_reward_pipeline.pipeline.project import Project
        from rl_reward_pipeline.pipeline.status import commands_turn, note_run, noting_failure

    started = time.monotonic()
    with Project(load_config(config), TerminalProgress()) as project:
        # A wrong path or scorer is reported before anything is written.
        if not project.has_store:
            check_log_paths(project)
        engine = RewardEngine(project.config)
        for name in engine.active.names:
            engine.scorer(name)
        # A second `rl-reward run` waits for the first, and then finds little left to do.
        with commands_turn(project):
            night = Night(project, check_log_paths(project))
            summary = None if retrain else _quiet(project, night)
            if summary is None:
                with noting_failure(project, _JOB):
                    summary = _materialize(project, night, retrain)
            failures = _failures(summary, strict)
            error = " ".join(failures) or None
            note_run(project, _JOB, "failed" if failures else "succeeded", error)
            night.remember(summary)
    summary = replace(summary, seconds=round(time.monotonic() - started, 1))
    if as_json:
        print_json(summary)
    else:
        _print_summary(summary)
    for failure in failures:
        print_error(failure)
    raise typer.Exit(1 if failures else 0)


@contextmanager
def _importing() -> Iterator[None]:
    """What an import makes lasts to the end, so the collector need never search it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _quiet(project: "Project", night: "Night") -> "Summary | None":
    """If there is nothing to do, it warns of all that a full run would."""
    from rl_reward_pipeline.pipeline.given_labels import warn_of_unused
    from rl_reward_pipeline.pipeline.labels import project_labels

    if summary := night.quiet_summary():
        warn_of_unused(project_labels(project), project.progress)
        _tell_of_sources(project, summary.sources, summary.rejected)
        for warning in night.survey_warnings:
            project.progress.warn(warning)
        project.progress.say("Nothing has changed since the last run.")
    return summary


def _tell_of_sources(project: "Project", sources: "list[Account]", rejected: int) -> None:
    from rl_reward_pipeline.store.sources import list_rejections

    for account in sources:
        account.tell(project.progress)
    project.progress.warn_of_rejections(list_rejections(project.store, limit=100), rejected)


def _materialize(project: "Project", night: "Night", retrain: bool) -> "Summary":
    with _importing():
        from rl_reward_pipeline.defs.local_run import local_run
    from rl_reward_pipeline.pipeline.evaluate import stored_evaluation
    from rl_reward_pipeline.pipeline.ingest import last_ingest
    from rl_reward_pipeline.pipeline.report import stored_kinds, trust_sentence
    from rl_reward_pipeline.pipeline.summary import Summary
    from rl_reward_pipeline.reports.plain_words import mend_lines, trust_in_rewards
    from rl_reward_pipeline.store.totals import totals

    with local_run(project) as graph:
        project.progress.say("Reading the sources.")
        graph.ingest(retrain=retrain)
        ingested = last_ingest(project)
        sources, scored = _account_and_score(project, graph, ingested.added)
        night.note_scores()
        unreached = graph.survey()
        project.progress.say("Writing the reports.")
        graph.report()
    counts = totals(project.store)
    evaluation = stored_evaluation(project.store)
    kinds = stored_kinds(project)
    trust_in_causes = [trust_sentence(project)] if kinds else []
    pages = [project.config.reports_dir / name for name in ("index.html", "RESEARCH_REPORT.md")]
    return Summary(
        trajectories=counts.trajectories,
        steps=counts.steps,
        scored=scored,
        rejected=counts.rejected,
        added=ingested.added,
        changed=ingested.changed,
        incomplete=counts.incomplete,
        unreachable_sources=list(ingested.unreachable),
        unreachable_repositories=unreached,
        failed_checks=graph.failed_checks,
        to_mend=mend_lines(kinds),
        plain_trust=" ".join([*trust_in_causes, trust_in_rewards(evaluation)]),
        trust=evaluation.summary if evaluation else None,
        reports=[str(page) for page in pages if page.exists()],
        seconds=0,
        sources=sources,
    )


def _account_and_score(
    project: "Project", graph: "LocalRun", added: int
) -> "tuple[list[Account], int]":
    """The database counts every run for the accounts, so a few new ones are scored meanwhile."""
    from rl_reward_pipeline.pipeline.accounts import accounts
    from rl_reward_pipeline.pipeline.ingest import list_logs
    from rl_reward_pipeline.store.totals import totals

    counts = totals(project.store)
    with ThreadPoolExecutor(1) as pool:
        counting = pool.submit(accounts, project, list_logs(project))
        if added > _FEW * counts.trajectories:  # a warning should not wait for a long scoring
            _tell_of_sources(project, counting.result(), counts.rejected)
            return counting.result(), graph.score()
        scored = graph.score()
    _tell_of_sources(project, counting.result(), counts.rejected)
    return counting.result(), scored


def _failures(summary: "Summary", strict: bool) -> list[str]:
    """Why the run exits with 1."""
    failures = summary.unreachable_sources or [
        f"The check {check.name} failed. {check.message}"
        for check in summary.failed_checks
        if check.is_error
    ]
    if strict and summary.rejected:
        failures = [*failures, f"--strict: rejected {counted(summary.rejected, 'record')}."]
    if strict and summary.unreachable_repositories:
        names = ", ".join(summary.unreachable_repositories)
        failures = [*failures, f"--strict: could not survey {names}."]
    return failures


def _print_summary(summary: "Summary") -> None:
    runs, steps = counted(summary.trajectories, "run"), counted(summary.steps, "step")
    lines = [
        ("Stored", f"{runs}, {steps} ({summary.added:,} new, {summary.changed:,} changed)"),
        ("Scored", f"{counted(summary.scored, 'run')} in {summary.seconds:g} s"),
    ]
    if summary.rejected:
        lines.append(("Rejected", f"{counted(summary.rejected, 'record')}; see rl-reward status"))
    if summary.incomplete:
        waiting = counted(summary.incomplete, "run")
        lines.append(("Waiting", f"a scorer failed on {waiting}; the next run asks it again"))
    if summary.unreachable_repositories:
        lines.append(("Unreached", ", ".join(summary.unreachable_repositories)))
    lines += [("" if rank else "Mend", line) for rank, line in enumerate(summary.to_mend)]
    lines.append(("Trust", summary.plain_trust))
    lines += [("Warning", check.message) for check in summary.failed_checks if not check.is_error]
    lines += [("Report", page) for page in summary.reports]
    lines.append(("Next", "`rl-reward view` opens every run, and takes your labels"))
    for title, text in lines:
        print(f"{title:<10}{printable(text)}")
