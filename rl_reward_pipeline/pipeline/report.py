"""Writing the score report from the store."""

from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from rl_reward_pipeline.core.errors import RewardPipelineError
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.labels import Labels
from rl_reward_pipeline.core.run_header import RunHeader
from rl_reward_pipeline.core.sums import merged
from rl_reward_pipeline.diagnosis.ranking import RankedKind
from rl_reward_pipeline.model.agent_credit import agent_records
from rl_reward_pipeline.model.run_sums import RunSums
from rl_reward_pipeline.pipeline.evaluate import stored_evaluation
from rl_reward_pipeline.pipeline.ingest import last_ingest
from rl_reward_pipeline.pipeline.labels import project_labels
from rl_reward_pipeline.pipeline.latest_errors import keep_errors, latest_errors
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.synthetic import stored_synthetic_note
from rl_reward_pipeline.reports.changes import Snapshot
from rl_reward_pipeline.reports.content import LISTED_REJECTIONS, Report
from rl_reward_pipeline.reports.openable_runs import EarlierRuns, write_openable
from rl_reward_pipeline.reports.plain_words import trust_in_causes
from rl_reward_pipeline.reports.score_report import PAGE, look, write_score_report
from rl_reward_pipeline.reports.selection import choose_runs, in_turn
from rl_reward_pipeline.reports.shaping_summary import summarise_shaping
from rl_reward_pipeline.store import run_headers as headers
from rl_reward_pipeline.store.agent_credit import agent_sums, keep_agent_credits
from rl_reward_pipeline.store.database import Store
from rl_reward_pipeline.store.day_totals import SCORED_RUNS, ranked_kinds, shaping_measure
from rl_reward_pipeline.store.documents import change_count, load_document, save_document
from rl_reward_pipeline.store.report_runs import first_guesses
from rl_reward_pipeline.store.scored_runs import load_scored_runs
from rl_reward_pipeline.store.sources import list_rejections
from rl_reward_pipeline.store.sums import by_day, keep_sums, overall
from rl_reward_pipeline.store.totals import STORED_RUNS, totals

_DOCUMENT = "score_report"
WORTH_SPREADING = 15_000  # steps to draw


@dataclass(frozen=True, slots=True)
class WrittenReport:
    facts_key: str  # covers what the report is about, but not how it looks
    snapshot: Snapshot
    previous: Snapshot | None
    shown: int
    sizes: dict[str, int]  # of its files, by name
    versions: dict[str, str] = field(default_factory=dict)  # what each shown run was drawn from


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
        written = _write(project, folder, facts, trust)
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


def stored_kinds(project: Project) -> list[RankedKind]:
    """The kinds of failure of all scored runs."""
    keep_sums(project.store, SCORED_RUNS)
    with project.store.read() as connection:
        return ranked_kinds(connection, overall(connection, SCORED_RUNS))


def keep_report_sums(project: Project) -> None:
    config, store = project.config, project.store
    for measure in (STORED_RUNS, SCORED_RUNS, shaping_measure(config.shaping)):
        keep_sums(store, measure, helpers=project.workers)
    keep_agent_credits(store, config.agent_credit)
    keep_errors(store, project.workers)


def gather(project: Project) -> Report:
    """Writes nothing. It is quick after `keep_report_sums`."""
    config, store = project.config, project.store
    stored, previous = totals(store), _previous(project)
    with store.read() as connection:
        days = by_day(connection, SCORED_RUNS)
        sums = merged(RunSums, days.values())
        novel = headers.run_headers(connection, (run_id for *_, run_id in sums.novel))
        agents = agent_records(agent_sums(connection, config.agent_credit))
        shaping = overall(connection, shaping_measure(config.shaping))
        arrived = headers.outcomes_since(connection, previous.last_sequence) if previous else None
        return Report(
            built_at=datetime.now(UTC),
            sums=sums,
            days={day: own.dated for day, own in days.items() if own.dated.runs},
            unscored=max(0, stored.trajectories - sums.counts.runs),
            kinds=ranked_kinds(connection, sums),
            novel=sorted(novel, key=lambda run: -(run.novelty or 0.0)),
            errors=latest_errors(connection),
            source_of=headers.sources_by_file(connection),
            evaluation=stored_evaluation(store),
            lineage=project.lineage(),
            agents=sorted(agents, key=lambda record: -record.runs),
            shaping=summarise_shaping(shaping, config.shaping),
            rejections=list_rejections(store, LISTED_REJECTIONS),
            rejected=stored.rejected,
            unreachable=last_ingest(project).unreachable,
            has_survey=bool(config.repositories),
            previous=previous,
            arrived=arrived or Counter(),
            synthetic=stored_synthetic_note(store),
        )


def _previous(project: Project) -> Snapshot | None:
    if last := load_document(project.store, _DOCUMENT, WrittenReport):
        return last.previous if last.facts_key == facts_key(project) else last.snapshot
    return None


def _write(project: Project, folder: Path, facts: str, trust: str) -> WrittenReport:
    store, settings = project.store, project.config.report
    with ThreadPoolExecutor(1) as pool:  # the database ranks every run, which needs no Python
        ranking = pool.submit(_most_telling, store, settings.max_runs)
        keep_report_sums(project)
        report = gather(project)
    shown = _shown(store, report, ranking.result(), settings.max_runs)
    versions, last = _versions(project, shown), load_document(store, _DOCUMENT, WrittenReport)
    same = {run for run, version in versions.items() if last and last.versions.get(run) == version}
    earlier = EarlierRuns(folder, last.sizes if last else (), same)
    is_much = sum(run.steps for run in shown if run.id not in same) > WORTH_SPREADING
    load = partial(load_scored_runs, store)
    do = partial(project.workers.map, spread=is_much or project.workers.started > 0)
    try:
        rows = write_openable(folder, shown, load, earlier, settings, do)
        names = write_score_report(folder, report, shown, rows, trust)
    except OSError as error:
        raise RewardPipelineError(
            f"{folder / PAGE} cannot be written: {error.strerror}. Any earlier report is kept."
        ) from None
    sizes = _sizes(folder, names)
    return WrittenReport(facts, report.snapshot, report.previous, len(shown), sizes, versions)


def _most_telling(store: Store, cap: int) -> list[str]:
    with store.read() as connection:
        return in_turn(headers.most_telling(connection, cap))


def _shown(store: Store, report: Report, telling: Sequence[str], cap: int) -> list[RunHeader]:
    """The runs that a static report can open: those that it cites, then the most telling."""
    with store.read() as connection:
        if report.tally.runs <= cap:
            return headers.run_headers(connection)
        wanted = list(dict.fromkeys([*report.cited, *telling]))[:cap]
        chosen = choose_runs(wanted, headers.latest_successes(connection, wanted), cap)
        return headers.run_headers(connection, chosen)


def _versions(project: Project, runs: Sequence[RunHeader]) -> dict[str, str]:
    """The diagnosis is in it because a language model's replaces it with no new scoring."""
    with project.store.read() as connection:
        scores = headers.score_versions(connection, (run.id for run in runs))
    drawn_with = digest(project.config.report.max_characters, look())
    return {
        run.id: digest(scores[run.id], run.diagnosis, drawn_with)[:12]
        for run in runs
        if run.id in scores
    }


def _sizes(folder: Path, names: Iterable[str]) -> dict[str, int]:
    return {name: (folder / name).stat().st_size for name in names if (folder / name).exists()}
