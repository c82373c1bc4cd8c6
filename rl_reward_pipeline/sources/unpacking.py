"""Opens a log, packed or not, within limits on how much comes out of it."""

import gzip
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rl_reward_pipeline.core.errors import DataError

FREELY_UNPACKED_BYTES = 80 * 2**20
MAX_PACKING_RATIO = 500

_BUFFER_BYTES = 2**20
_BZIP2 = re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P)")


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


def _unpacker(file: "io.BufferedReader[Any]") -> tuple[Any, tuple[type[Exception], ...]]:
    """For what log rotation packs with: the unpacked stream, and its library's own errors."""
    head = file.peek()
    if head.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=file), ()
    if _BZIP2.match(head):
        import bz2

        return bz2.BZ2File(file), ()
    if head.startswith(b"\xfd7zXZ\x00"):
        import lzma

        return lzma.LZMAFile(file), (lzma.LZMAError,)
    if head.startswith(b"\x28\xb5\x2f\xfd"):
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd

        return zstd.ZstdFile(file), (zstd.ZstdError,)
    return None, ()


class _Bounded(io.RawIOBase):
    """Ends where the file did when opened, so that a busy writer cannot keep us reading."""

    def __init__(self, file: "io.BufferedReader[Any]") -> None:
        self._file = file
        self._size = os.fstat(file.fileno()).st_size
        self._unpacked, self._errors = _unpacker(file)
        self._delivered = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._unpacked:
            try:
                data = self._unpacked.read1(len(buffer))
            except self._errors as error:
                raise OSError(str(error)) from None
            check_unpacked_size(self._delivered + len(data), self._file.tell())
            count = len(data)
            buffer[:count] = data
        else:
            count = self._file.readinto(buffer[: self._size - self._delivered])
        self._delivered += count
        return count
