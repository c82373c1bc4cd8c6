"""The `[evaluation]` section."""

from pydantic import Field

from rl_reward_pipeline.core.settings import ProjectPath, Settings


class EvaluationSettings(Settings):
    labels: ProjectPath | None = Field(
        default=None,
        description="Step labels, as CSV or JSON Lines: trajectory_id, step_index, label.",
    )
    refit: bool = Field(
        default=False, description="Also measure a model fitted to the labels, cross-fitted."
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
