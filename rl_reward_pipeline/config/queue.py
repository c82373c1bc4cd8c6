"""A `[[sources]]` entry with a `url`."""

from rl_reward_pipeline.config.base import ProjectPath, Settings


class QueueSource(Settings):
    url: str
    table: str = "jr_work_queue"
    instruction_root: ProjectPath | None = None
