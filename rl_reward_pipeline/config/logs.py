"""A `[[sources]]` entry with a `path`."""

from rl_reward_pipeline.config.base import ProjectPath, Settings


class LogSource(Settings):
    path: ProjectPath
    success_at: float = 1.0
