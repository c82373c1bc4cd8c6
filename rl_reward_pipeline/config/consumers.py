"""The `[retry]` and `[write_back]` sections."""

from pydantic import Field, model_validator

from rl_reward_pipeline.config.base import Settings
from rl_reward_pipeline.config.queue import TableName


class RetrySettings(Settings):
    """Where a step's reward turns into advice, if the evidence has not settled it."""

    skip_above: float = Field(default=0.8, ge=0, le=1, description="Advise `skip` above this.")
    retry_below: float = Field(default=0.3, ge=0, le=1, description="Advise `retry` below this.")

    @model_validator(mode="after")
    def _check_order(self) -> "RetrySettings":
        if self.retry_below > self.skip_above:
            raise ValueError("retry_below must not be greater than skip_above")
        return self


class WriteBackSettings(Settings):
    """Writing rewards into the queue's database."""

    enabled: bool = Field(default=False, description="Write step rewards on each run.")
    dry_run: bool = Field(
        default=False, description="Say what would be written, and write nothing."
    )
    table: TableName = Field(default="jr_step_rewards", description="Where step rewards go.")
    exploration_table: TableName | None = Field(
        default=None, description="Where exploration bonuses go, such as `jr_exploration_log`."
    )
    url: str | None = Field(
        default=None,
        repr=False,
        description="The same database as a role that may write. By default, the source's URL.",
    )
    password_env: str | None = Field(
        default=None, description="The environment variable that holds that role's password."
    )
