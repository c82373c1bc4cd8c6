"""What all sections of `rl_reward.toml` share."""

from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
)
from pydantic_core import ErrorDetails

from rl_reward_pipeline.core.hashing import digest


class Settings(BaseModel):
    """A frozen section that refuses unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    # Fields that change no result (time limits, batch sizes), so changing them rescores nothing.
    operational: ClassVar[frozenset[str]] = frozenset()

    def decisive(self) -> dict[str, Any]:
        """The fields that can change a result, as JSON values."""
        return self.model_dump(mode="json", exclude=set(self.operational))

    def fingerprint(self) -> str:
        return digest(self.decisive())


def describe_problems(error: ValidationError) -> str:
    """Names each wrong key but never echoes its value, which may hold a password."""
    return "; ".join(map(_describe, error.errors()))


def _from_project_root(path: Path, info: ValidationInfo) -> Path:
    root: Path = (info.context or {}).get("root", Path.cwd())
    return root / path.expanduser()


ProjectPath = Annotated[Path, AfterValidator(_from_project_root)]
"""A path that, if relative, starts beside the configuration file."""


def _describe(problem: ErrorDetails) -> str:
    parts = [part for part in problem["loc"] if not str(part).startswith("<")]
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in parts)[1:]
    if problem["type"] == "extra_forbidden":
        return f"unknown key {key}"
    if problem["type"] == "missing":
        return f"missing key {key}"
    message = problem["msg"].removeprefix("Value error, ").replace("a valid tuple", "a list")
    return f"{key}: {message}" if key else message
