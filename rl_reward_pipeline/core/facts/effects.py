"""What a command, a query or a call does to the world, as far as its text shows."""

from collections.abc import Sequence
from itertools import chain
from typing import Literal

import msgspec

LONGEST_PARSED = 200_000  # characters; a longer command or query may do anything

WriteMode = Literal["whole", "append", "edit", "delete", "other"]


class Write(msgspec.Struct, frozen=True):
    """A change to one file or table. A struct is several times quicker to make than a dataclass."""

    path: str  # as written; for SQL, the table
    mode: WriteMode = "other"
    content: str | None = None  # the new text, where it can be seen
    replaces: str | None = None  # the text that an edit looks for

    @property
    def repeats_text(self) -> bool:
        """An edit whose search text is still there afterwards, so that it can apply twice."""
        return self.replaces is not None and self.replaces.strip() in (self.content or "")


class Effect(msgspec.Struct, frozen=True):
    changes: bool = False  # it sets out to change something
    may_change: bool = False  # that, or it runs something that we cannot see into
    reads: tuple[str, ...] = ()  # files and tables
    writes: tuple[Write, ...] = ()
    programs: tuple[str, ...] = ()  # such as `git` and `grep`; for SQL, such as `select`
    idle: bool = False
    single: bool = True  # nothing that may change anything comes before its last part
    atomic: bool = True  # that last part does all or nothing
    restores: tuple[str, ...] = ()  # files and folders put back as version control has them


UNKNOWN = Effect(may_change=True, single=False, atomic=False)


def changing(*writes: Write, reads: Sequence[str] = ()) -> Effect:
    return Effect(True, True, tuple(reads), writes)


def in_sequence(parts: Sequence[Effect]) -> Effect:
    if len(parts) == 1:
        return parts[0]
    if not parts:
        return Effect(idle=True)
    changes, may_change, reads, writes, programs, idle, single, atomic, restores = zip(
        *map(msgspec.structs.astuple, parts), strict=True
    )
    return Effect(
        changes=any(changes),
        may_change=any(may_change),
        reads=tuple(dict.fromkeys(chain(*reads))),
        writes=tuple(chain(*writes)),
        programs=tuple(dict.fromkeys(chain(*programs))),
        idle=all(idle),
        single=all(single) and not any(may_change[:-1]),
        atomic=all(atomic),
        restores=tuple(chain(*restores)),
    )


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())
