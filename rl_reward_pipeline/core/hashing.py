"""Hashes that are the same in every process, for ids, cache keys and folds."""

import hashlib

import msgspec

FOLDS = 5


def digest(*parts: object) -> str:
    """32 hex digits for any values that JSON can hold, dataclasses and bytes included."""
    encoded = msgspec.json.encode(parts, order="deterministic")
    return hashlib.sha256(encoded).hexdigest()[:32]


def bucket(key: str, count: int, purpose: str) -> int:
    """A number below `count`. Each `purpose` splits the keys independently of the others."""
    return int(digest(purpose, key), 16) % count


def fold_of(family_id: str, folds: int = FOLDS) -> int:
    """The cross-fitting fold of a task family. Its scores come from the other folds' model."""
    return bucket(family_id, folds, "fold")
