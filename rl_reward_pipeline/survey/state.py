"""What is known of each repository between runs, as JSON files in a folder of its own."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from rl_reward_pipeline.core.files import write_text
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.survey.findings import Analysis, Checkout, Conflict, Dependencies, Surveyed
from rl_reward_pipeline.survey.settings import Repository


@dataclass(frozen=True)
class Failure:
    """Why the last refresh failed."""

    cause: str


Record = TypeVar("Record", Checkout, Analysis, Dependencies, Failure)


class RepositoryState:
    def __init__(self, root: Path, repository: Repository) -> None:
        self.repository = repository
        # The address is part of it, so a name given to another repository inherits nothing.
        self.folder = root / f"{repository.name}-{digest(repository.address, repository.ref)[:8]}"

    def _path(self, kind: type) -> Path:
        return self.folder / f"{kind.__name__.lower()}.json"

    def load(self, kind: type[Record]) -> Record | None:
        """None too if the file is damaged: all of it can be made again."""
        try:
            stored = self._path(kind).read_bytes()
            return msgspec.json.decode(
                _upgraded(stored) if kind is Dependencies else stored, type=kind
            )
        except (FileNotFoundError, msgspec.DecodeError):
            return None

    def save(self, record: Record) -> None:
        """A record that has not changed is not written again."""
        if record != self.load(type(record)):
            write_text(self._path(type(record)), msgspec.json.encode(record).decode())

    def current_checkout(self) -> Checkout | None:
        return None if self.load(Failure) else self.load(Checkout)

    def clear_failure(self) -> None:
        self._path(Failure).unlink(missing_ok=True)

    def surveyed(self) -> Surveyed:
        analysis, failure, checkout = self.load(Analysis), self.load(Failure), self.load(Checkout)
        error = failure.cause if failure else None
        if not error and (analysis is None or analysis.checkout != checkout):
            error = "it has changed since its analysis" if analysis else "it is not analysed yet"
        repository = self.repository
        return Surveyed(
            repository.name, repository.address, analysis, self.load(Dependencies), error
        )


def _upgraded(dependencies: bytes) -> bytes:
    """Format 1 kept each conflict as one sentence, `subject: text`."""
    record = msgspec.json.decode(dependencies, type=dict[str, Any])
    for position, conflict in enumerate(record.get("conflicts") or ()):
        if isinstance(conflict, str):
            subject, _, text = conflict.partition(": ")
            record["conflicts"][position] = Conflict(subject, text, None)
    return msgspec.json.encode(record)


def surveyed_before(root: Path) -> set[str]:
    """The names of all repositories that have state under `root`."""
    return {folder.name.rpartition("-")[0] for folder in root.glob("*-*")}
