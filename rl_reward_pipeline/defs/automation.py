"""Schedules and sensors. The store says what is stale; these only turn that into runs."""

from datetime import UTC, datetime

import dagster as dg

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.defs.jobs import (
    READING_JOBS,
    ingest_job,
    results_job,
    retrain_job,
    scoring_job,
)
from rl_reward_pipeline.defs.lost_runs import UNFINISHED
from rl_reward_pipeline.defs.resources import ProjectResource
from rl_reward_pipeline.defs.step_scores import range_tags
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.pipeline.ingest import unread_files
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.score import day_ranges, stale_days
from rl_reward_pipeline.store.documents import change_count


def schedules(config: Config) -> list[dg.ScheduleDefinition]:
    settings = config.automation
    planned = [
        ("nightly", ingest_job, settings.nightly, "Read every source; the sensors do the rest."),
        ("retrain", retrain_job, settings.retrain, "Train the models on the grown history."),
    ]
    try:
        return [
            dg.ScheduleDefinition(
                name=f"{name}_schedule",
                job=job,
                cron_schedule=cron,
                description=description,
                execution_timezone=settings.timezone,
                default_status=dg.DefaultScheduleStatus.RUNNING,
            )
            for name, job, cron, description in planned
        ]
    except dg.DagsterInvalidDefinitionError as error:
        raise UsageError(f"{config.file}: [automation]: {error}") from None


def sensors(config: Config) -> list[dg.SensorDefinition]:
    return [
        dg.sensor(
            job=job,
            minimum_interval_seconds=config.automation.sensor_seconds,
            default_status=dg.DefaultSensorStatus.RUNNING,
        )(evaluate)
        for job, evaluate in (
            (ingest_job, changed_logs_sensor),
            (scoring_job, stale_days_sensor),
            (results_job, new_scores_sensor),
        )
    ]


def changed_logs_sensor(
    context: dg.SensorEvaluationContext, project: ProjectResource
) -> dg.SensorResult:
    """Reads log files as they arrive or change, and trains a model whose settings have changed."""
    # Waiting for the scores too gives them their turn beside a log that never stops growing.
    if _running(context, *READING_JOBS, scoring_job.name):
        return dg.SensorResult(skip_reason="Reading or scoring is under way.")
    unread = [(file.name, file.fingerprint) for file in unread_files(project)]
    untrained = [project.prior.settings_key(name) for name in project.untrained()]
    if not unread and not untrained:
        return dg.SensorResult(skip_reason="No log has changed.")
    return dg.SensorResult([dg.RunRequest(_run_key(project, unread, untrained))])


def stale_days_sensor(
    context: dg.SensorEvaluationContext, project: ProjectResource
) -> dg.SensorResult:
    """Scores every day that holds a stale run, however late that run came."""
    if _running(context, *READING_JOBS, scoring_job.name) or project.untrained():
        return dg.SensorResult(skip_reason="Reading, training or scoring is under way.")
    ranges = day_ranges(list(stale_days(project)))
    if not ranges:
        return dg.SensorResult(skip_reason="Every run has current scores.")
    key = project.lineage().key
    return dg.SensorResult(
        [dg.RunRequest(_run_key(project, key, days), tags=range_tags(days)) for days in ranges]
    )


def new_scores_sensor(
    context: dg.SensorEvaluationContext, project: ProjectResource
) -> dg.SensorResult:
    """Rebuilds the reports and exports once the scores have settled, and once a day."""
    busy = _running(context, *READING_JOBS, scoring_job.name, results_job.name)
    if busy or project.untrained() or stale_days(project):
        return dg.SensorResult(skip_reason="The scores have not settled yet.")
    return dg.SensorResult([dg.RunRequest(_run_key(project))])


def _run_key(project: Project, *work: object) -> str:
    """Work that failed is asked for again when the store changes, or else the next day."""
    return digest(change_count(project.store), datetime.now(UTC).date(), *work)


def _running(context: dg.SensorEvaluationContext, *job_names: str) -> bool:
    runs = context.instance.get_runs(dg.RunsFilter(statuses=UNFINISHED))
    return any(run.job_name in job_names for run in runs)
