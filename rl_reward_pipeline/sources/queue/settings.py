"""A `[[sources]]` entry with a `url`."""

import re
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

from pydantic import Field, PrivateAttr, StringConstraints, ValidationInfo, model_validator

from rl_reward_pipeline.core.settings import ProjectPath, Settings

# Up to the last "@", since people paste passwords without escaping them.
_PASSWORD = re.compile(r"(?<=://)([^:/]*):.*@", re.DOTALL)

TableName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class QueueSource(Settings):
    """A table of tasks with Markdown instructions, in any database that SQLAlchemy reaches."""

    url: str = Field(
        repr=False, description="A SQLAlchemy URL. A relative SQLite file starts beside this file."
    )
    password_env: str | None = Field(
        default=None, description="The environment variable that holds the password."
    )
    table: TableName = Field(
        default="jr_work_queue", description="The queue's table, as `name` or `schema.name`."
    )
    dead_letter_table: TableName | Literal[""] = Field(
        default="jr_failed_tasks_dlq", description="Joined if it exists."
    )
    instruction_root: ProjectPath | None = Field(
        default=None, description="Instruction files are read only from under this folder."
    )
    install_root: PurePosixPath | None = Field(
        default=None,
        description="The folder on the workers that `instruction_root` is a copy of.",
    )
    exclude_ids: tuple[int, ...] = Field(
        default=(), description="Tasks whose outcome must not count, such as repaired ones."
    )
    repair_phrases: tuple[Annotated[str, StringConstraints(min_length=1)], ...] = Field(
        default=("manually applied", "applied manually", "manually fixed", "fixed by hand"),
        description="Words in a row's messages that show that a person did the work.",
    )
    timeout_seconds: int = Field(default=10, gt=0, description="How long to wait to connect.")

    _root: Path = PrivateAttr(default_factory=Path.cwd)

    @model_validator(mode="after")
    def _remember_root(self, info: ValidationInfo) -> "QueueSource":
        self._root = (info.context or {}).get("root", self._root)
        return self

    @property
    def root(self) -> Path:
        """Where a relative SQLite file starts."""
        return self._root

    @property
    def name(self) -> str:
        """The URL without its password, and without its query, which may hold one."""
        address = _PASSWORD.sub(r"\1@", self.url.strip()).partition("?")[0]
        if "://" not in address:
            address = "the queue"
        default_table = type(self).model_fields["table"].default
        return address if self.table == default_table else f"{address}#{self.table}"
