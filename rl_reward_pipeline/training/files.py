"""Writing exports in one pass over the tasks, each file atomically and beside its manifest."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import msgspec

from rl_reward_pipeline.core.files import atomic_path, manifest_of, write_text
from rl_reward_pipeline.core.trajectory import ScoredRun
from rl_reward_pipeline.training.encodings import WriteRow
from rl_reward_pipeline.training.formats import FORMATS
from rl_reward_pipeline.training.selection import Selection
from rl_reward_pipeline.training.settings import ExportSettings, FormatName, Split

Tasks = Iterable[Sequence[ScoredRun]]


@dataclass(frozen=True, slots=True)
class Provenance:
    """What made the rewards of an export."""

    scorer: str
    model: str
    advantage_variant: str
    scorers: dict[str, Any]  # each one's version, settings and model
    shaping: dict[str, Any]
    advantage: dict[str, Any]


@dataclass(frozen=True, slots=True)
class Target:
    format: FormatName
    path: Path
    split: Split | None = None  # None: both sides

    @property
    def manifest_path(self) -> Path:
        return manifest_of(self.path)


@dataclass(frozen=True, slots=True)
class Written:
    path: str
    rows: int
    left_out: dict[str, int]
    groups_without_signal: int = 0

    @property
    def left_out_text(self) -> str:
        return "; ".join(f"{what}: {count:,}" for what, count in self.left_out.items())

    @property
    def remarks(self) -> list[str]:
        left_out = [f"Left out {self.left_out_text}."] if self.left_out else []
        silent = self.groups_without_signal
        return left_out + ([f"Groups that carry no signal: {silent:,}."] if silent else [])


class _Export:
    def __init__(
        self, name: FormatName, split: Split | None, settings: ExportSettings, write: WriteRow
    ) -> None:
        self.rows = 0
        self.selection = Selection(settings)
        self._format, self._split, self._write = FORMATS[name], split, write

    def add(self, task: Sequence[ScoredRun]) -> None:
        split = self.selection.split_of(task)
        if self._split not in (None, split):
            return
        tags = {"task_id": task[0].trajectory.task_id, "split": split}
        for row in self._format.rows(task, self.selection):
            self._write(row | tags if self._format.tagged else row)
            self.rows += 1

    def written(self, path: str) -> Written:
        left_out = dict(sorted((+self.selection.left_out).items()))
        return Written(path, self.rows, left_out, self.selection.groups_without_signal)


def default_targets(name: FormatName, directory: Path, only: Split | None = None) -> list[Target]:
    suffix = FORMATS[name].suffix
    if not FORMATS[name].for_training:
        return [Target(name, directory / f"steps{f'-{only}' if only else ''}.{suffix}", only)]
    splits: tuple[Split, ...] = (only,) if only else ("train", "test")
    return [Target(name, directory / name / f"{split}.{suffix}", split) for split in splits]


def write_stream(
    tasks: Tasks, file: IO[bytes], name: FormatName, split: Split | None, settings: ExportSettings
) -> Written:
    with FORMATS[name].encoding(file) as write:
        export = _Export(name, split, settings, write)
        for task in tasks:
            export.add(task)
    return export.written("-")


def write_files(
    tasks: Tasks, targets: Sequence[Target], settings: ExportSettings, provenance: Provenance
) -> list[Written]:
    """If `tasks` raises, every earlier file and manifest stays as it was."""
    with ExitStack() as stack:
        exports = [stack.enter_context(_opened(t, settings, provenance)) for t in targets]
        for task in tasks:
            for export in exports:
                export.add(task)
    written = []
    for target, export in zip(targets, exports, strict=True):
        written.append(export.written(str(target.path)))
        _write_manifest(target, written[-1], settings, provenance)
    return written


@contextmanager
def _opened(target: Target, settings: ExportSettings, provenance: Provenance) -> Iterator[_Export]:
    with atomic_path(target.path) as partial:
        encoding = FORMATS[target.format].encoding
        with partial.open("wb") as file, encoding(file) as write:
            yield _Export(target.format, target.split, settings, write)
        # A crash may leave a file without a manifest, but never beside another file's.
        target.manifest_path.unlink(missing_ok=True)


def _write_manifest(
    target: Target, written: Written, settings: ExportSettings, provenance: Provenance
) -> None:
    with target.path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    manifest = {
        "file": target.path.name,
        "sha256": checksum,
        "format": target.format,
        "split": target.split or "all",
        "rows": written.rows,
        "left_out": written.left_out,
        "groups_without_signal": written.groups_without_signal,
        "settings": settings.decisive(),
        **msgspec.to_builtins(provenance),
    }
    write_text(target.manifest_path, msgspec.json.format(msgspec.json.encode(manifest)).decode())
