"""The one resource: the project, read from its configuration file at the start of each run."""

import logging
from collections.abc import Iterator
from pathlib import Path

import dagster as dg

from rl_reward_pipeline.core.plain_text import printable
from rl_reward_pipeline.core.progress import Progress
from rl_reward_pipeline.pipeline.config import load_config
from rl_reward_pipeline.pipeline.project import Project

ProjectResource = dg.ResourceParam[Project]


class EventLogProgress(Progress):
    def __init__(self, log: logging.Logger) -> None:
        self._log = log

    def say(self, message: str) -> None:
        self._log.info(printable(message))

    def warn(self, message: str) -> None:
        self._log.warning(printable(message))


def project_resource(config_file: Path) -> dg.ResourceDefinition:
    """Settings never pass through run configuration, where a password would be stored."""

    @dg.resource(description=f"The store, scorers and settings of `{config_file.name}`.")
    def project(context: dg.InitResourceContext) -> Iterator[Project]:
        progress = EventLogProgress(context.log or dg.get_dagster_logger())
        with Project(load_config(config_file), progress) as opened:
            yield opened

    return project
