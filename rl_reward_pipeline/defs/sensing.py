"""What the sensors share: opening the project, waiting for other runs, and asking for work."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

import dagster as dg

from rl_reward_pipeline.core.errors import RewardPipelineError
from rl_reward_pipeline.defs.lost_runs import UNFINISHED
from rl_reward_pipeline.defs.retries import Work, ask_for
from rl_reward_pipeline.pipeline.config import Config, load_config
from rl_reward_pipeline.pipeline.project import Project

_AD_HOC_JOB = "__ASSET_JOB"  # Dagster's name for the runs of backfills and the Materialize button


@dataclass(frozen=True, slots=True)
class Found:
    """What a sensor saw."""

    reason: str = ""  # why there is no work
    work: Sequence[Work] = ()
    events: Sequence[dg.AssetMaterialization] = field(default_factory=list)


Look = Callable[[dg.SensorEvaluationContext, Project], Found]
OnFault = Callable[[dg.SensorEvaluationContext, Config], Found]


def work_sensor(
    config: Config, look: Look, jobs: Sequence[object], on_fault: OnFault | None = None
) -> dg.SensorDefinition:
    """A broken configuration or store is the reason for a skip, and no traceback at each tick."""

    @dg.sensor(
        name=look.__name__,
        description=look.__doc__,
        jobs=jobs,  # type: ignore[arg-type]  # Dagster exports no name for an unresolved job
        minimum_interval_seconds=config.automation.sensor_seconds,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def evaluate(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        try:
            with Project(load_config(config.file)) as project:
                return _result(context.instance, project.config, look(context, project))
        except RewardPipelineError as error:
            work = on_fault(context, config).work if on_fault else ()
            return _result(context.instance, config, Found(str(error), work))

    return evaluate


def under_way(instance: dg.DagsterInstance, jobs: Collection[str], assets: Collection[str]) -> bool:
    """Whether one of the jobs is running, or a person's run of one of the assets."""
    return any(
        run.job_name in jobs
        or (
            run.job_name.startswith(_AD_HOC_JOB)
            and any(key.path[-1] in assets for key in run.asset_selection or ())
        )
        for run in instance.get_runs(dg.RunsFilter(statuses=UNFINISHED))
    )


def _result(instance: dg.DagsterInstance, config: Config, found: Found) -> dg.SensorResult:
    answers = [ask_for(instance, config, work) for work in found.work]
    requests = [one for one in answers if isinstance(one, dg.RunRequest)]
    reason = next((one for one in answers if isinstance(one, str)), found.reason)
    return dg.SensorResult(
        requests, skip_reason=None if requests else reason, asset_events=list(found.events)
    )
