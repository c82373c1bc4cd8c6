"""The sensors of the scoring lane. The store says what is stale; these turn that into runs."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, cast

import dagster as dg

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.defs.day_colours import untrue_days
from rl_reward_pipeline.defs.day_metadata import describe_empty_day
from rl_reward_pipeline.defs.jobs import (
    READING_JOBS,
    ingest_job,
    results_job,
    retrain_job,
    scoring_job,
)
from rl_reward_pipeline.defs.links import viewer_link
from rl_reward_pipeline.defs.retries import (
    AFTER_TAG,
    INPUTS_TAG,
    Work,
    began_before,
    broke_off,
    last_edit,
    last_run,
    lasting_fault,
)
from rl_reward_pipeline.defs.sensing import Found, under_way, work_sensor
from rl_reward_pipeline.defs.step_scores import (
    PARTITION,
    RANGE_END,
    RANGE_START,
    STEP_SCORES,
    range_tags,
)
from rl_reward_pipeline.pipeline import ingest
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.pipeline.labels import peoples_labels_key
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.results import results_key, stale_results
from rl_reward_pipeline.pipeline.score import day_ranges, stale_days
from rl_reward_pipeline.store.documents import change_count
from rl_reward_pipeline.store.totals import totals

_READING = ("trajectories", "shaped_outcomes", "step_labels", "reward_model")
_SCORING_JOBS, _SCORING = (*READING_JOBS, scoring_job.name), (*_READING, "step_scores")
_LABELS_REST_SECONDS = 120  # so that a person who is labelling does not start a run for each key
_TURN = 4  # sensor intervals for which a reading waits for the next stage to start
_BACKFILLS_REMEMBERED = timedelta(days=7)


def scoring_sensors(config: Config) -> list[dg.SensorDefinition]:
    return [
        work_sensor(config, changed_logs_sensor, [ingest_job, retrain_job], _show_once),
        work_sensor(config, stale_days_sensor, [scoring_job]),
        work_sensor(config, new_scores_sensor, [results_job]),
    ]


def changed_logs_sensor(context: dg.SensorEvaluationContext, project: Project) -> Found:
    """Reads logs and labels as they come, change or go, and finishes a reading that broke off."""
    instance = context.instance
    if under_way(instance, _SCORING_JOBS, _READING):
        return Found("Reading or scoring is under way.")
    logs = ingest.list_logs(project)
    files = [(file.name, file.fingerprint) for one in logs for file in one.listing.files]
    outages, labels = {one.outage for one in logs if one.outage}, peoples_labels_key(project)
    inputs = digest(files, sorted(outages), labels)
    last, retraining = last_run(instance, ingest_job.name), last_run(instance, retrain_job.name)
    resumed = [Work(retrain_job.name, retraining, inputs)] if broke_off(retraining) else []
    latest = max(filter(None, (last, retraining)), key=lambda one: one.storage_id, default=None)
    is_due = (
        broke_off(last)
        or began_before(latest, max(last_edit(project.config), _went_quiet(project)))
        or ingest.unread_among(project, logs)
        or ingest.gone_among(project, logs)
        or project.untrained()
        or outages != set(ingest.last_ingest(project).unreachable)  # a queue that was down, too
        or (_labels_rest(context, labels) and labels != _latest_version(instance, "step_labels"))
    )
    if is_due and not resumed and _is_later_stages_turn(instance, project):
        return Found("What was last read is scored and reported first.")
    reading = [Work(ingest_job.name, last, inputs)] if is_due else []
    return Found("No log has changed.", [*resumed, *reading])


def stale_days_sensor(context: dg.SensorEvaluationContext, project: Project) -> Found:
    """Scores every day that holds a stale run, and keeps each day's colour and figures true."""
    instance = context.instance
    if under_way(instance, _SCORING_JOBS, _SCORING) or project.untrained():
        return Found("Reading, training or scoring is under way.")
    stale, untrue = stale_days(project), untrue_days(context, project)
    # Scoring raises the count of changes, so a run that got halfway would seem to be other work.
    changed = totals(project.store).last_change if stale else change_count(project.store)
    inputs = digest(project.lineage().key, changed)
    ranges = map(range_tags, day_ranges(sorted({*stale, *untrue.with_runs})))
    work = [
        Work(scoring_job.name, last_run(instance, scoring_job.name, tags), inputs, tags)
        for tags in ranges
    ]
    backfills = [] if stale else _broken_backfills(instance)  # a rescoring would undo their work
    # A day with no runs has nothing to compute, and a year of them would take a dozen runs.
    events = [
        dg.AssetMaterialization(STEP_SCORES, partition=str(day), metadata=describe_empty_day())
        for day in untrue.empty
        if day not in stale
    ]
    return Found("Every run has current scores.", [*work, *backfills], events)


def new_scores_sensor(context: dg.SensorEvaluationContext, project: Project) -> Found:
    """Rebuilds the reports and exports once the scores have settled, and once a day."""
    instance, labels_rest = context.instance, _labels_rest(context, peoples_labels_key(project))
    busy = under_way(instance, (*_SCORING_JOBS, results_job.name), (*_SCORING, "score_report"))
    if busy or project.untrained() or stale_days(project):
        return Found("The scores have not settled yet.")
    if not labels_rest:
        return Found("Labels are being given. The reports follow when that has stopped.")
    last, link = last_run(instance, results_job.name), viewer_link(project.config)
    midnight = time.time() // 86400 * 86400
    is_due = broke_off(last) or began_before(last, midnight) or _report_link(instance) != link
    stale = stale_results(project)
    if not is_due and not stale:
        return Found("The reports and exports are current.")
    # While a queue is down, no language model is paid again for each try.
    only_queue = not is_due and stale == ["queue_rewards"]
    options = {"asset_selection": [dg.AssetKey(stale[0])]} if only_queue else {}
    inputs = digest(results_key(project), midnight, link.value)
    return Found(work=[Work(results_job.name, last, inputs, options=options)])


def _is_later_stages_turn(instance: dg.DagsterInstance, project: Project) -> bool:
    """Or a log that never stops growing would be read for ever, and never scored or reported."""
    since = time.time() - _TURN * project.config.automation.sensor_seconds
    lasts = [last_run(instance, job.name) for job in (ingest_job, scoring_job)]
    has_just_ended = any(last and (last.end_time or 0) > since for last in lasts)
    if not has_just_ended or any(map(broke_off, lasts)) or project.untrained():
        return False
    return bool(stale_days(project) or "score_report" in stale_results(project))


def _show_once(context: dg.SensorEvaluationContext, config: Config) -> Found:
    """A skipped tick is easily missed, so a fault of the whole project gets one failed run."""
    last = last_run(context.instance, ingest_job.name)
    is_shown = last and not last.dagster_run.is_success
    return Found(work=[] if is_shown or not config.file.exists() else [Work(ingest_job.name, last)])


def _broken_backfills(instance: dg.DagsterInstance) -> Iterator[Work]:
    """Those that were to add a scorer: the store knows nothing of what they left undone.

    One that a person terminated is cancelled, not failed, and is left so.
    """
    since = datetime.now(UTC) - _BACKFILLS_REMEMBERED
    failed = dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE], updated_after=since)
    for record in instance.get_run_records(failed):
        run = record.dagster_run
        ops = cast(dict[str, Any], run.run_config.get("ops", {}))
        chosen = ops.get("step_scores", {})
        first = run.tags.get(RANGE_START, run.tags.get(PARTITION))
        if not first or not chosen.get("config", {}).get("also_score_with"):
            continue
        is_resumed = instance.get_runs_count(dg.RunsFilter(tags={AFTER_TAG: run.run_id}))
        if not is_resumed and not lasting_fault(instance, run):
            days = {RANGE_START: first, RANGE_END: run.tags.get(RANGE_END, first)}
            options = {"run_config": {"ops": {"step_scores": chosen}}}
            inputs = run.tags.get(INPUTS_TAG, "")
            yield Work(scoring_job.name, record, inputs, days | {AFTER_TAG: run.run_id}, options)


def _went_quiet(project: Project) -> float:
    """When the last of the quiet sources became so."""
    limit, quiet = project.config.automation.quiet_hours, ingest.quiet_sources(project)
    return time.time() - (min(quiet.values()) - limit) * 3600 if quiet else 0.0


def _labels_rest(context: dg.SensorEvaluationContext, key: str) -> bool:
    """Whether the labels have been as they are for a while. The sensor's cursor keeps the time."""
    seen, _, since = (context.cursor or "").partition(" ")
    if seen != key:
        since = str(time.time() if seen else 0)
        context.update_cursor(f"{key} {since}")
    return time.time() - float(since) >= _LABELS_REST_SECONDS


def _latest(instance: dg.DagsterInstance, asset: str) -> dg.AssetMaterialization | None:
    entry = instance.get_latest_materialization_event(dg.AssetKey(asset))
    return entry.asset_materialization if entry else None


def _latest_version(instance: dg.DagsterInstance, asset: str) -> str | None:
    latest = _latest(instance, asset)
    return (latest.tags or {}).get("dagster/data_version") if latest else None


def _report_link(instance: dg.DagsterInstance) -> object:
    latest = _latest(instance, "score_report")
    return latest.metadata.get("report") if latest else None
