"""A `[[sources]]` entry with a `path`."""

from typing import Literal

from pydantic import Field, JsonValue

from rl_reward_pipeline.core.settings import ProjectPath, Settings


class FieldMapping(Settings):
    """Where a team's own JSON keeps each field of the native record, as JMESPath expressions."""

    records: str | None = Field(None, description="The list of runs, if a document holds several.")
    id: str = Field("id", description="The run's identity.")
    task_id: str = Field("task_id", description="The task that the run attempts.")
    outcome: str = Field("outcome", description="A number or a boolean.")
    agent: str = Field("agent", description="Who made the run.")
    finished_at: str = Field("finished_at", description="When the run ended.")
    messages: str = Field("messages", description="The list of chat messages.")
    role: str = Field("role", description="Within a message: who speaks.")
    content: str = Field("content", description="Within a message: what is said.")
    roles: dict[str, str] = Field({}, description='Your names for roles, as {bot = "assistant"}.')
    prompt: str | None = Field(None, description="With `actions`: the text of the task.")
    actions: str | None = Field(None, description="In place of `messages`: one entry a step.")
    observations: str | None = Field(None, description="With `actions`: what each one returned.")


class LogSource(Settings):
    """Log files, whose format is recognised by content."""

    path: ProjectPath = Field(description="A file, a folder or a glob.")
    success_at: float = Field(1.0, description="An outcome of at least this is a success.")
    outcomes: ProjectPath | None = Field(
        None, description="A side table of outcomes: CSV, JSON Lines or a SWE-bench report."
    )
    outcome_name: str | None = Field(
        None, description="Which field, scorer, reward or table column is the outcome."
    )
    day_first: bool | None = Field(
        None, description="Whether 01/02/2026 is 1 February. Unset, such a date is rejected."
    )
    task_prefix: str = Field(
        "", description="Put before task ids, where two sources number different tasks alike."
    )
    repeated_ids: Literal["replace", "keep"] = Field(
        "replace", description="Whether different runs with one id are all kept, or only the later."
    )
    fields: FieldMapping | None = Field(None, description="How to read JSON of your own.")
    format_settings: dict[str, dict[str, JsonValue]] = Field(
        {}, description="By the name of a format that another package adds: its settings."
    )

    @property
    def has_pass_mark(self) -> bool:
        return "success_at" in self.model_fields_set
