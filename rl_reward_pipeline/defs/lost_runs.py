"""Ending the runs whose process was killed.

Dagster's default launcher never notices: such a run stays STARTED and keeps its place in the queue.
"""

import dagster as dg
import psutil

from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.status import RUN_LOCK

COMMAND_TAG = "rl_reward/from_command"
UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
_CLOCK_SLACK_SECONDS = 60


def end_lost_runs(
    instance: dg.DagsterInstance, *, by_command: bool, daemon_is_down: bool = False
) -> int:
    """End the lost runs of commands, holding `RUN_LOCK`, or else those of this host's daemon.

    With `daemon_is_down`, a run that was being launched will never get a process.
    """
    lost = [
        run
        for run in instance.get_runs(dg.RunsFilter(statuses=UNFINISHED))
        if (COMMAND_TAG in run.tags) == by_command
        and (by_command or _has_no_process(instance, run, daemon_is_down))
    ]
    for run in lost:
        if run.status == dg.DagsterRunStatus.CANCELING:
            instance.report_run_canceled(run)
        else:
            instance.report_run_failed(run, "Its process was killed. A later run does its work.")
    return len(lost)


def lost_runs_sensor(config: Config) -> dg.SensorDefinition:
    @dg.sensor(
        minimum_interval_seconds=config.automation.sensor_seconds,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def lost_runs_sensor(context: dg.SensorEvaluationContext) -> dg.SkipReason:
        """Marks as failed the runs whose process was killed, so that they hold up no other."""
        ended = end_lost_runs(context.instance, by_command=False)
        commands = dg.RunsFilter(statuses=UNFINISHED, tags={COMMAND_TAG: "true"})
        if context.instance.get_runs_count(commands):
            with Project(config) as project, project.store.lock(RUN_LOCK, wait=False) as is_free:
                ended += end_lost_runs(context.instance, by_command=True) if is_free else 0
        return dg.SkipReason(f"Lost runs ended: {ended}.")

    return lost_runs_sensor


def _has_no_process(instance: dg.DagsterInstance, run: dg.DagsterRun, daemon_is_down: bool) -> bool:
    """A run's process announces its pid in one of its first events."""
    first = instance.get_records_for_run(run.run_id, None, dg.DagsterEventType.ENGINE_EVENT, 5)
    for record in first.records:
        event = record.event_log_entry.get_dagster_event()
        if pid := event.engine_event_data.metadata.get("pid"):
            try:
                process = psutil.Process(int(str(pid.value)))
                reused = process.create_time() > record.timestamp + _CLOCK_SLACK_SECONDS
                return reused or process.status() == psutil.STATUS_ZOMBIE
            except psutil.NoSuchProcess:
                return True
    return daemon_is_down and run.status != dg.DagsterRunStatus.QUEUED
