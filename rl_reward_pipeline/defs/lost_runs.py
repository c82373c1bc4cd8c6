"""Ending the runs whose process was killed.

Dagster's default launcher never notices: such a run stays STARTED and keeps its place in the queue.
"""

import dagster as dg
import psutil

from rl_reward_pipeline.defs.resources import ProjectResource
from rl_reward_pipeline.pipeline.config import Config

COMMAND_TAG = "rl_reward/from_command"
RUN_LOCK = "run"  # a command holds it for as long as it executes runs
UNFINISHED = [
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
_CLOCK_SLACK_SECONDS = 60


def end_lost_runs(instance: dg.DagsterInstance, *, by_command: bool) -> int:
    """Fail the lost runs of commands, holding `RUN_LOCK`, or else those of this host's daemon."""
    lost = [
        run
        for run in instance.get_runs(dg.RunsFilter(statuses=UNFINISHED))
        if (COMMAND_TAG in run.tags) == by_command and (by_command or _process_died(instance, run))
    ]
    for run in lost:
        instance.report_run_failed(run, "Its process was killed. The next run finishes its work.")
    return len(lost)


def lost_runs_sensor(config: Config) -> dg.SensorDefinition:
    @dg.sensor(
        minimum_interval_seconds=config.automation.sensor_seconds,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def lost_runs_sensor(
        context: dg.SensorEvaluationContext, project: ProjectResource
    ) -> dg.SkipReason:
        """Marks as failed the runs whose process was killed, so that they hold up no other."""
        ended = end_lost_runs(context.instance, by_command=False)
        with project.store.lock(RUN_LOCK, wait=False) as no_command_is_running:
            if no_command_is_running:
                ended += end_lost_runs(context.instance, by_command=True)
        return dg.SkipReason(f"Lost runs ended: {ended}.")

    return lost_runs_sensor


def _process_died(instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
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
    return False
