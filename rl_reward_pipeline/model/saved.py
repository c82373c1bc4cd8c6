"""A saved model: one JSON file of settings and weights. Loading it runs nothing that it holds."""

from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
from pydantic import ValidationError

from rl_reward_pipeline.core.errors import DataError, UsageError
from rl_reward_pipeline.core.files import write_text
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.settings import describe_problems
from rl_reward_pipeline.model.engine import RewardEngine
from rl_reward_pipeline.model.settings import ModelSettings
from rl_reward_pipeline.scorers.base import ScorerModel
from rl_reward_pipeline.scorers.registry import ScorerCatalog

FORMAT = 1
_PACKAGE = "rl-reward-pipeline"


@dataclass(frozen=True, slots=True)
class _Header:
    """What every format starts with, so that any release can say which one wrote a file."""

    reward_model_format: int
    release: str


@dataclass(frozen=True, slots=True)
class _Content:
    chosen: str | None
    settings: dict[str, Any]
    scorer_versions: dict[str, int]
    models: dict[str, ScorerModel]


@dataclass(frozen=True, slots=True)
class _File(_Header):
    checksum: str
    content: dict[str, Any]


def save_engine(engine: RewardEngine, path: Path) -> None:
    names, settings = engine.active.names, engine.settings
    sections = {name: getattr(settings, name).decisive() for name in ModelSettings.model_fields}
    sections["scorers"] = settings.scorers.model_dump(
        include=set(type(settings.scorers).model_fields)
    )
    sections["scorers"] |= {name: engine.settings_of(name).decisive() for name in names}
    versions = {name: engine.catalog[name].version for name in names}
    content = msgspec.to_builtins(_Content(engine.chosen, sections, versions, dict(engine.models)))
    file = _File(FORMAT, version(_PACKAGE), digest(content), content)
    try:
        write_text(path, msgspec.json.format(msgspec.json.encode(file)).decode())
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}.") from None


def load_engine(path: Path, catalog: ScorerCatalog) -> RewardEngine:
    release, content = _read(path)
    for name, saved_with in content.scorer_versions.items():
        if name not in catalog:
            raise DataError(f"{path} needs the scorer {name!r}. Install it, or pass it in plugins.")
        if saved_with > catalog[name].version:
            raise DataError(f"{path} was saved with a newer {name}, by release {release}. Upgrade.")
    try:
        settings = ModelSettings.model_validate(content.settings, context={"scorers": catalog})
        engine = RewardEngine(settings, content.chosen, catalog)
    except (ValidationError, UsageError) as error:
        cause = describe_problems(error) if isinstance(error, ValidationError) else error
        raise DataError(f"{path}, saved by release {release}, cannot be used: {cause}") from None
    for name in engine.active.names:
        # `save` writes none of these, and one names the variable whose value goes to a server.
        own = engine.settings_of(name)
        if extra := own.model_fields_set & own.operational:
            raise DataError(f"{path} is damaged: it sets {min(extra)}, which no saved model does.")
    return engine.with_models(content.models)


def _read(path: Path) -> tuple[str, _Content]:
    try:
        text = path.read_bytes()
        header = msgspec.json.decode(text, type=_Header)
        if header.reward_model_format > FORMAT:
            raise DataError(
                f"{path} was saved by a newer release, {header.release} (format "
                f"{header.reward_model_format}; this one reads up to {FORMAT}). Upgrade to load it."
            )
        file = msgspec.json.decode(text, type=_File)
        if digest(file.content) != file.checksum:
            raise DataError(f"{path} is damaged: its content does not match its checksum.")
        return file.release, msgspec.convert(file.content, _Content)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None
    except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError) as error:
        raise DataError(f"{path} is damaged, or is no saved model: {error}.") from None
