"""Making sure that a failed night is seen: in `rl-reward status`, and at the webhook."""

from contextlib import suppress

import dagster as dg

from rl_reward_pipeline.core.errors import StoreError
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.defs.jobs import READING_JOBS
from rl_reward_pipeline.defs.lost_runs import COMMAND_TAG
from rl_reward_pipeline.defs.resources import ProjectResource
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.pipeline.ingest import last_ingest
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.status import note_run
from rl_reward_pipeline.pipeline.webhook import post_failure


def alert_sensors(config: Config) -> list[dg.SensorDefinition]:
    # The runs of `rl-reward run` have no code location, and are watched too.
    return [
        dg.run_status_sensor(
            run_status=status,
            monitor_all_code_locations=True,
            minimum_interval_seconds=config.automation.sensor_seconds,
            default_status=dg.DefaultSensorStatus.RUNNING,
        )(evaluate)
        for status, evaluate in (
            (dg.DagsterRunStatus.FAILURE, run_failure_sensor),
            (dg.DagsterRunStatus.SUCCESS, run_success_sensor),
        )
    ]


def run_failure_sensor(context: dg.RunStatusSensorContext, project: ProjectResource) -> None:
    """Posts each failed run to `automation.webhook`: its job and steps, never any log text."""
    run = context.dagster_run
    failed = context.instance.get_records_for_run(
        run.run_id, None, dg.DagsterEventType.STEP_FAILURE
    )
    steps = sorted({str(record.event_log_entry.step_key) for record in failed.records})
    cause = f"{', '.join(steps)} failed" if steps else "its process ended or never started"
    _failed(project, run, cause)


def run_success_sensor(context: dg.RunStatusSensorContext, project: ProjectResource) -> None:
    """Notes each finished run for `rl-reward status`. One that missed a source counts as failed."""
    run = context.dagster_run
    if run.job_name in READING_JOBS and (unreachable := last_ingest(project).unreachable):
        _failed(project, run, f"{counted(len(unreachable), 'source')} could not be read")
    elif COMMAND_TAG not in run.tags:
        note_run(project, run.job_name, "succeeded")


def _failed(project: Project, run: dg.DagsterRun, cause: str) -> None:
    if COMMAND_TAG not in run.tags:  # a command notes its own ending
        with suppress(StoreError):  # the store may be the very thing that failed
            note_run(project, run.job_name, "failed", cause)
    if webhook := project.config.automation.webhook:
        post_failure(webhook, run.job_name, run.run_id, cause)
