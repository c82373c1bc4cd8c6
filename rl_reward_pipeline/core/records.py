"""Making the frozen records of which there is one for every step."""

from collections.abc import Callable
from dataclasses import field, fields, make_dataclass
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
