"""The schedules of the scoring lane. The sensors do what follows from their runs."""

import dagster as dg

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.defs.jobs import (
    ingest_job,
    retrain_job,
)
from rl_reward_pipeline.pipeline.config import Config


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
