"""Writing the score report from the store."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from rl_reward_pipeline.core.errors import RewardPipelineError
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.labels import Labels
from rl_reward_pipeline.core.run_header import RunHeader
from rl_reward_pipeline.model.agent_credit import UNNAMED_AGENT
from rl_reward_pipeline.pipeline.agent_credit import credit_agents
from rl_reward_pipeline.pipeline.evaluate import stored_evaluation
from rl_reward_pipeline.pipeline.ingest import last_ingest
from rl_reward_pipeline.pipeline.labels import project_labels
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.synthetic import stored_synthetic_note
from rl_reward_pipeline.reports.changes import Snapshot
from rl_reward_pipeline.reports.content import LISTED_REJECTIONS, Report
from rl_reward_pipeline.reports.error_groups import gist
from rl_reward_pipeline.reports.headers import newest_first
from rl_reward_pipeline.reports.plain_words import trust_in_causes
from rl_reward_pipeline.reports.score_report import PAGE, look, write_score_report
from rl_reward_pipeline.reports.shaping_summary import summarise_shaping
from rl_reward_pipeline.reports.step_text import error_line
from rl_reward_pipeline.store.database import Store
from rl_reward_pipeline.store.documents import change_count, load_document, save_document
from rl_reward_pipeline.store.flags import flag_counts
from rl_reward_pipeline.store.report_runs import (
    failed_weak_steps,
    first_guesses,
    run_headers,
    run_shapings,
)
from rl_reward_pipeline.store.scored_runs import load_scored_runs
from rl_reward_pipeline.store.sources import list_rejections
from rl_reward_pipeline.store.totals import totals

_DOCUMENT = "score_report"
_BATCH_STEPS = 1000  # in memory at a time, and in one of the files that the browser loads
_EXAMINED_BATCHES = 100  # of the newest runs, whose errors are grouped


@dataclass(frozen=True, slots=True)
class WrittenReport:
    facts_key: str  # covers what the report is about, but not how it looks
    snapshot: Snapshot
    previous: Snapshot | None
    shown: int
    sizes: dict[str, int]  # of its files, by name


def update_report(project: Project, folder: Path) -> WrittenReport:
    """Write the report, unless it would say the same and its files are as they were left."""
    config, store = project.config, project.store
    with store.lock("report"):
        facts, trust = facts_key(project), trust_sentence(project)
        settings = (config.report.fingerprint(), config.agent_credit.fingerprint())
        key = digest(facts, trust, settings, bool(config.repositories), look())
        current = load_document(store, _DOCUMENT, WrittenReport, key)
        if current and _sizes(folder, current.sizes) == current.sizes:
            return current
        credit_agents(project)
        report = gather(project)
        sizes = _sizes(folder, _write(project, folder, report, trust))
        written = WrittenReport(facts, report.snapshot, report.previous, len(report.shown), sizes)
        save_document(store, _DOCUMENT, written, key)
        return written


def facts_key(project: Project) -> str:
    """While this stays the same, so does what `gather` finds."""
    store, unreachable = project.store, last_ingest(project).unreachable
    return digest(change_count(store), project.lineage().key, stored_evaluation(store), unreachable)


def trust_sentence(project: Project, labels: Labels | None = None) -> str:
    """A stored diagnosis learned from no label on its own task, so every label is a fair test."""
    causes = (labels or project_labels(project)).causes
    guesses = first_guesses(project.store, causes)
    return trust_in_causes(sum(step in causes[run] for run, step in guesses.items()), len(guesses))


def gather(project: Project) -> Report:
    """Writes nothing."""
    config, store = project.config, project.store
    runs, stored = newest_first(run_headers(store)), totals(store)
    errors, errors_are_partial = _errors(store, runs)
    previous = None
    if last := load_document(store, _DOCUMENT, WrittenReport):
        previous = last.previous if last.facts_key == facts_key(project) else last.snapshot
    return Report(
        built_at=datetime.now(UTC),
        runs=runs,
        unscored=max(0, stored.trajectories - len(runs)),
        max_runs=config.report.max_runs,
        errors=errors,
        errors_are_partial=errors_are_partial,
        evaluation=stored_evaluation(store),
        lineage=project.lineage(),
        agents=sorted(credit_agents(project, keep=False), key=lambda record: -record.runs),
        flags=[
            (agent or UNNAMED_AGENT, flag, steps)
            for (agent, flag), steps in flag_counts(store).most_common()
        ],
        shaping=summarise_shaping(run_shapings(store), config.shaping),
        rejections=list_rejections(store, LISTED_REJECTIONS),
        rejected=stored.rejected,
        unreachable=last_ingest(project).unreachable,
        has_survey=bool(config.repositories),
        previous=previous,
        synthetic=stored_synthetic_note(store),
    )


def _write(project: Project, folder: Path, report: Report, trust: str) -> list[str]:
    by_task = sorted(report.shown, key=lambda run: (run.task_id, run.id))
    shown = (
        load_scored_runs(project.store, [run.id for run in batch]) for batch in _batches(by_task)
    )
    try:
        return write_score_report(folder, report, shown, project.config.report, trust)
    except OSError as error:
        raise RewardPipelineError(
            f"{folder / PAGE} cannot be written: {error.strerror}. Any earlier report is kept."
        ) from None


def _errors(store: Store, runs: Iterable[RunHeader]) -> tuple[dict[str, str], bool]:
    """By run, the error of its likeliest cause or lowest step; and whether runs were left."""
    batches = _batches(runs)
    errors = {
        run_id: gist(line)
        for batch in islice(batches, _EXAMINED_BATCHES)
        for run_id, step in failed_weak_steps(store, (run.id for run in batch))
        if (line := error_line(step))
    }
    return errors, next(batches, None) is not None


def _batches(runs: Iterable[RunHeader]) -> Iterator[Sequence[RunHeader]]:
    batch, steps = [], 0
    for run in runs:
        batch.append(run)
        steps += max(1, run.steps)
        if steps >= _BATCH_STEPS:
            yield batch
            batch, steps = [], 0
    if batch:
        yield batch


def _sizes(folder: Path, names: Iterable[str]) -> dict[str, int]:
    return {name: (folder / name).stat().st_size for name in names if (folder / name).exists()}
