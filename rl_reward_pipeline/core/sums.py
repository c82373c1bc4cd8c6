"""Sums over runs that can be merged, so that those of a day stand in for its runs."""

from bisect import insort
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cache
from itertools import chain
from typing import Any, TypeVar, get_type_hints

Sums = TypeVar("Sums")
Key = TypeVar("Key")
_Rule = Callable[[list[Any]], Any]


def merged(shape: type[Sums], parts: Iterable[Sums]) -> Sums:
    """The sums over all the runs of `parts`, each a `shape`: a dataclass or a dict.

    Numbers are added, lists joined, and dicts and dataclasses merged entry by entry. A field may
    name another rule, as in `Annotated[int, max]`.
    """
    sums: Sums = _merged(list(parts) or [shape()])
    return sums


def lowest(count: int) -> _Rule:
    """The rule for a list that `offer` fills."""
    return lambda lists: sorted(chain.from_iterable(lists))[:count]


def offer(entries: list[Any], entry: Any, count: int) -> None:
    """Keeps the `count` lowest, in order."""
    if len(entries) < count or entry < entries[-1]:
        insort(entries, entry)
        del entries[count:]


def count_in(counts: dict[Key, int], key: Key, more: int = 1) -> None:
    counts[key] = counts.get(key, 0) + more


def _merged(values: list[Any]) -> Any:
    first = values[0]
    if isinstance(first, int | float):
        return sum(values)
    if isinstance(first, list):
        return list(chain.from_iterable(values))
    if isinstance(first, dict):
        by_key = defaultdict(list)
        for key, value in chain.from_iterable(one.items() for one in values):
            by_key[key].append(value)
        return {key: _merged(own) for key, own in by_key.items()}
    rules = _rules(first.__class__)
    return first.__class__(*(rule([getattr(one, name) for one in values]) for name, rule in rules))


@cache
def _rules(shape: type) -> list[tuple[str, _Rule]]:
    hints = get_type_hints(shape, include_extras=True)
    return [(name, getattr(hint, "__metadata__", [_merged])[0]) for name, hint in hints.items()]
