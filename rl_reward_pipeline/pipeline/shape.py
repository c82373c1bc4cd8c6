"""Storing each run's raw, shaped and final outcome, and the metrics pooled over them."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from rl_reward_pipeline.core.files import atomic_path, write_text
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.shaping.observations import full_result, observe, result_rows
from rl_reward_pipeline.shaping.outcome import EFFORT
from rl_reward_pipeline.shaping.penalties import PENALTIES
from rl_reward_pipeline.shaping.record import record_differences, settings_record
from rl_reward_pipeline.shaping.shape import THINK_TAG_IDS
from rl_reward_pipeline.shaping.sums import pooled_metrics
from rl_reward_pipeline.store import shaped_outcomes
from rl_reward_pipeline.store.database import Store
from rl_reward_pipeline.store.day_totals import shaping_measure
from rl_reward_pipeline.store.documents import change_count, load_document, save_document
from rl_reward_pipeline.store.sums import keep_sums, overall

_DOCUMENT = "shaping"


@dataclass(frozen=True, slots=True)
class ShapingSummary:
    settings: dict[str, Any]  # the versioned record
    metrics: dict[str, Any]  # under NeMo-RL's names; empty while shaping is off


@dataclass(frozen=True, slots=True)
class ShapingResult:
    summary: ShapingSummary
    shaped_now: int
    changed_fields: list[str]


def stored_shaping(store: Store) -> ShapingSummary | None:
    return load_document(store, _DOCUMENT, ShapingSummary)


def shape_outcomes(project: Project) -> ShapingResult:
    """Shape the runs that are new, or were shaped under other settings."""
    store, settings = project.store, project.config.shaping
    record = settings_record(settings)
    with store.lock("shaping"):
        before = stored_shaping(store)
        changed = record_differences(before.settings, record) if before else []
        if changed:
            project.progress.say(f"Shaping changed ({', '.join(changed)}), so all is rescored.")
        batches = shaped_outcomes.unshaped_batches(store, digest(record))
        shaped = sum(
            shaped_outcomes.save_shapings(store, batch, settings, digest(record))
            for batch in project.progress.track(batches, "Shaping", len(batches))
        )
        summary = _summarize(project, record)
    if shaped:
        _warn_of_unjudged(project, summary)
    return ShapingResult(summary, shaped, changed)


def _summarize(project: Project, record: dict[str, Any]) -> ShapingSummary:
    store, settings = project.store, project.config.shaping
    folder = project.config.reports_dir / "shaping"
    metrics_file, results_file = folder / "metrics.json", folder / "full_results.jsonl"
    wanted = {
        metrics_file: settings.enabled,
        results_file: settings.enabled and settings.full_results,
    }
    key = digest(record, change_count(store))
    summary = load_document(store, _DOCUMENT, ShapingSummary, key)
    if summary and all(file.exists() == needed for file, needed in wanted.items()):
        return summary
    summary = ShapingSummary(record, _metrics(project) if settings.enabled else {})
    if wanted[metrics_file]:
        write_text(metrics_file, msgspec.json.format(msgspec.json.encode(summary)).decode())
    if wanted[results_file]:
        _write_full_results(project, digest(record), results_file)
    for file in (file for file, needed in wanted.items() if not needed):
        file.unlink(missing_ok=True)  # it describes settings that no longer hold
    save_document(store, _DOCUMENT, summary, key)
    return summary


def _metrics(project: Project) -> dict[str, Any]:
    measure = shaping_measure(project.config.shaping)
    keep_sums(project.store, measure)
    with project.store.read() as connection:
        return pooled_metrics(overall(connection, measure), project.config.shaping)


def _write_full_results(project: Project, settings_key: str, path: Path) -> None:
    careful = project.config.shaping.careful
    observations = (
        observe(
            run.id,
            run.task_id,
            run.agent,
            shaping.final or 0.0,
            full_result(run, shaping, careful=careful),
        )
        for run, shaping in shaped_outcomes.shaped_trajectories(project.store, settings_key)
    )
    with atomic_path(path) as partial, partial.open("w", encoding="ascii") as file:
        for table, cell in result_rows(observations):
            file.write(f'{{"table":{json.dumps(table)},"full_result":{cell}}}\n')


def _warn_of_unjudged(project: Project, summary: ShapingSummary) -> None:
    for rule in (*(penalty.name for penalty in PENALTIES), EFFORT, THINK_TAG_IDS):
        if count := summary.metrics.get(f"not_evaluated/{rule}"):
            runs = counted(count, "run")
            project.progress.warn(f"{rule} was not evaluated on {runs}: the log lacks its input.")
