"""Writing files so that a reader never sees half of one."""

import errno
import glob
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

_ABANDONED_SECONDS = 3600


@contextmanager
def atomic_path(destination: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `destination` if the block succeeds."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    _remove_abandoned(destination)
    partial = destination.with_name(f".{destination.name}.{uuid4().hex[:8]}.partial")
    try:
        yield partial
        with partial.open("rb") as written:
            os.fsync(written.fileno())
        partial.replace(destination)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):  # the system does not say where
            error.filename = str(destination)
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_text(destination: Path, text: str) -> None:
    with atomic_path(destination) as partial:
        partial.write_text(text, encoding="utf-8")


def manifest_of(export: Path) -> Path:
    return export.with_name(f"{export.name}.manifest.json")


def remove_partial_files(folder: Path) -> None:
    """All that `atomic_path` has left under it. No writer may be at work there."""
    for partial in list(folder.rglob(f".*.{'[0-9a-f]' * 8}.partial")):
        partial.unlink(missing_ok=True)


def _remove_abandoned(destination: Path) -> None:
    """A killed writer leaves its partial file behind."""
    for partial in destination.parent.glob(f".{glob.escape(destination.name)}.*.partial"):
        with suppress(FileNotFoundError):
            if time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                partial.unlink()
