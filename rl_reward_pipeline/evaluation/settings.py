"""The `[evaluation]` section."""

from pydantic import Field

from rl_reward_pipeline.core.settings import ProjectPath, Settings


class EvaluationSettings(Settings):
    labels: ProjectPath | None = Field(
        default=None,
        description="Labels to learn from and measure against: trajectory_id, step_index, label.",
    )
    refit: bool = Field(
        default=False, description="Always measure the reward as refitted to the labels."
    )
    max_steps: int = Field(
        default=10_000, ge=100, description="The size of the sample of the store that is evaluated."
    )
    max_slow_steps: int = Field(
        default=600, ge=0, description="The size of the sample for `judge` and `implicit_prm`."
    )
    min_tasks: int = Field(
        default=10, ge=5, description="With fewer tasks to compare, the data is too little."
    )
