"""The `[store]`, `[automation]` and `[cluster]` sections."""

from datetime import date
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, field_validator

from rl_reward_pipeline.core.settings import Settings


class AutomationSettings(Settings):
    nightly: str = Field("0 2 * * *", description="When every source is read (cron).")
    retrain: str = Field("0 3 * * 0", description="When the models are trained again (cron).")
    timezone: str = Field("UTC", description="The time zone of both schedules.")
    first_day: date = Field(
        date(2025, 1, 1), description="The first daily partition. It also holds all older runs."
    )
    sensor_seconds: int = Field(15, ge=1, description="How often the sensors look for work.")
    shard_steps: int = Field(
        100_000, ge=1, description="A range of days is split into shards of about this size."
    )
    processes: int | None = Field(
        None, ge=1, le=64, description="How many do the work; else one a core, up to three."
    )
    max_rejected_share: float = Field(
        0.05, ge=0, le=1, description="A larger share of rejected records fails the check."
    )
    quiet_hours: float = Field(
        72, gt=0, description="A source with no new or changed run for this long fails the check."
    )
    webhook: str | None = Field(
        None, pattern="^https?://", repr=False, description="Where a failed run is posted."
    )

    @field_validator("timezone")
    @classmethod
    def _is_a_time_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, OSError) as error:
            raise ValueError(f"{name!r} is not a time zone such as 'Europe/Paris'") from error
        return name


class ClusterSettings(Settings):
    broker: str | None = Field(
        None, pattern="^rediss?://", repr=False, description="A Redis URL. It turns Celery on."
    )
    lost_worker_seconds: int = Field(
        1800, ge=1, description="A step that is not done by then is given to another worker."
    )
