"""Making the frozen records of which there is one for every step."""

from collections.abc import Callable
from dataclasses import field, fields, make_dataclass
from operator import attrgetter
from typing import Any, ParamSpec, TypeVar, cast

Fields = ParamSpec("Fields")
Record = TypeVar("Record")


def quick_maker(frozen: Callable[Fields, Record]) -> Callable[Fields, Record]:
    """For a frozen dataclass with slots: the same instances, in a quarter of the time.

    Its own `__init__` has to set each field through `object.__setattr__`. This fills an unfrozen
    twin instead, and then changes its class. Arguments by position are quicker again.
    """
    record = cast(Any, frozen)

    def freeze(twin: object) -> None:
        twin.__class__ = record

    same: list[Any] = [
        (one.name, one.type, field(default=one.default, default_factory=one.default_factory))
        for one in fields(record)
    ]
    return make_dataclass(record.__name__, same, namespace={"__post_init__": freeze}, slots=True)


def quick_replacer(frozen: type[Record]) -> Callable[..., Record]:
    """`dataclasses.replace` for the same kind of record, likewise quicker."""
    make, values = quick_maker(frozen), attrgetter(*(one.name for one in fields(cast(Any, frozen))))

    def replace(record: Record, **changes: object) -> Record:
        copy = make(*values(record))
        for name, value in changes.items():
            object.__setattr__(copy, name, value)
        return copy

    return replace
