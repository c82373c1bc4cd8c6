"""Seeing quickly that a text cannot hold what a slower pattern looks for."""

from collections.abc import Callable

from pydantic_core import SchemaValidator, core_schema

Cue = Callable[[str], bool]


def cue(*patterns: str) -> Cue:
    """Whether any of the patterns, which are in Rust's syntax, is found in a text.

    Pydantic's engine looks for them all in one pass, ten times as fast as Python's tries one.
    """
    return SchemaValidator(core_schema.str_schema(pattern="|".join(patterns))).isinstance_python
