"""Compressing the two bulky columns: a run's body, and a scorer's scores of a task."""

import sys

from rl_reward_pipeline.core.errors import StoreError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# Level 3 saves a further 1% and takes half as long again. With no checksum, damage could be read
# as other text.
_OPTIONS: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 1,
    zstd.CompressionParameter.checksum_flag: 1,
}


def packed(text: bytes) -> bytes:
    """One Zstandard frame. It needs no dictionary, which could keep a forgotten run's words."""
    return zstd.compress(text, options=_OPTIONS)


def unpacked(frame: bytes) -> bytes:
    try:
        return zstd.decompress(frame)
    except zstd.ZstdError as error:
        raise StoreError(
            f"The store is damaged ({error}). Restore it from a backup, or delete it and run again."
        ) from None
