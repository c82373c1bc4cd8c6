"""Opens a log, gzipped or not, within limits on how much comes out of it."""

import gzip
import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rl_reward_pipeline.core.errors import DataError

FREELY_UNPACKED_BYTES = 80 * 2**20
MAX_PACKING_RATIO = 500

_BUFFER_BYTES = 2**20
_GZIP = b"\x1f\x8b"


def check_unpacked_size(unpacked: int, packed: int) -> None:
    if unpacked > max(FREELY_UNPACKED_BYTES, MAX_PACKING_RATIO * packed):
        raise DataError(
            f"the file unpacks to more than {MAX_PACKING_RATIO} times its size; "
            "if it is a real log, unpack it first"
        )


@contextmanager
def open_unpacked(path: Path) -> Iterator["io.BufferedReader[Any]"]:
    with path.open("rb") as file:
        yield io.BufferedReader(_Bounded(file), _BUFFER_BYTES)


class _Bounded(io.RawIOBase):
    """Ends where the file did when opened, so that a busy writer cannot keep us reading."""

    def __init__(self, file: "io.BufferedReader[Any]") -> None:
        self._file = file
        self._size = os.fstat(file.fileno()).st_size
        self._gzip = gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP) else None
        self._delivered = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._gzip:
            data = self._gzip.read1(len(buffer))
            check_unpacked_size(self._delivered + len(data), self._file.tell())
        else:
            data = self._file.read(min(len(buffer), self._size - self._delivered))
        self._delivered += len(data)
        buffer[: len(data)] = data
        return len(data)
