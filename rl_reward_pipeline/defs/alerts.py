"""Making sure that a failed night is seen: in `rl-reward status`, and at the webhook."""

from contextlib import suppress

import dagster as dg

from rl_reward_pipeline.core.errors import StoreError, UsageError
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.defs.jobs import READING_JOBS
from rl_reward_pipeline.defs.lost_runs import COMMAND_TAG
from rl_reward_pipeline.defs.retries import INPUTS_TAG, lasting_fault
from rl_reward_pipeline.pipeline.config import Config, load_config
from rl_reward_pipeline.pipeline.ingest import last_ingest
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.status import note_run
from rl_reward_pipeline.pipeline.webhook import post_failure

_FAULT_TAG = "rl_reward/fault"


def alert_sensors(config: Config) -> list[dg.SensorDefinition]:
    def run_failure_sensor(context: dg.RunStatusSensorContext) -> None:
        """Posts a failed run to `automation.webhook`: its job and steps, never any log text."""
        failed = context.instance.all_logs(
            context.dagster_run.run_id, dg.DagsterEventType.STEP_FAILURE
        )
        steps = sorted({str(entry.step_key) for entry in failed})
        cause = f"{', '.join(steps)} failed" if steps else "its process ended or never started"
        project, is_broken = _open(config)
        with project:
            _failed(context, project, f"{config.file.name} cannot be read" if is_broken else cause)

    def run_success_sensor(context: dg.RunStatusSensorContext) -> None:
        """Notes each finished run for `status`. One that missed a source counts as failed."""
        run = context.dagster_run
        with _open(config)[0] as project:
            if run.job_name in READING_JOBS and (down := last_ingest(project).unreachable):
                _failed(context, project, f"{counted(len(down), 'source')} could not be read")
            elif COMMAND_TAG not in run.tags:
                note_run(project, run.job_name, "succeeded")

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


def _open(loaded: Config) -> tuple[Project, bool]:
    """The project, and whether its file is broken: the alert then goes by the last good one."""
    try:
        return Project(load_config(loaded.file)), False
    except UsageError:
        return Project(loaded), True


def _failed(context: dg.RunStatusSensorContext, project: Project, cause: str) -> None:
    """A sensor's run that fails as the job's run before it did is not posted again."""
    instance, run = context.instance, context.dagster_run
    # Dagster and `lost_runs_sensor` may both fail a run, and one tick holds its tags as they were.
    if instance.get_runs_count(dg.RunsFilter(run_ids=[run.run_id], tags={_FAULT_TAG: cause})):
        return
    if COMMAND_TAG not in run.tags:  # a command notes its own ending
        with suppress(StoreError):  # the store may be the very thing that failed
            note_run(project, run.job_name, "failed", lasting_fault(instance, run) or cause)
    before = instance.get_runs(dg.RunsFilter(job_name=run.job_name), cursor=run.run_id, limit=1)
    is_known = INPUTS_TAG in run.tags and any(one.tags.get(_FAULT_TAG) == cause for one in before)
    if (webhook := project.config.automation.webhook) and not is_known:
        post_failure(webhook, run.job_name, run.run_id, cause)
    instance.add_run_tags(run.run_id, {_FAULT_TAG: cause})
