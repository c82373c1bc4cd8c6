"""The effect of SQL, from sqlglot's tokens: they hold in any dialect, and in SQL with mistakes."""

import re
from functools import lru_cache
from itertools import groupby

from msgspec.structs import replace

from rl_reward_pipeline.core.facts.effects import (
    LONGEST_PARSED,
    UNKNOWN,
    Effect,
    Write,
    WriteMode,
    in_sequence,
    word_set,
)

_MODES: dict[str, WriteMode] = {
    **dict.fromkeys(("insert", "copy", "load"), "append"),
    **dict.fromkeys(("update", "merge", "replace", "alter", "rename"), "edit"),
    **dict.fromkeys(("delete", "drop", "truncate"), "delete"),
    **dict.fromkeys(("grant", "revoke"), "other"),
    "create": "whole",
}
_PROCEDURES = word_set("call exec execute do commit vacuum refresh reindex comment")
_BEFORE_TABLE = word_set("from join into table update view truncate copy describe desc")
_NOT_A_TABLE = word_set("if not exists only table select set lateral ( ) , ?")
_STARTS_AS_SQL = re.compile(
    r"\s*(?:select\s.*\bfrom\b|select\s+[\d*]|with\s.{1,200}\bas\s*\(|insert\s+(?:\w+\s+){0,2}into\b|"
    r"update\s+\S+\s+set\b|delete\s+from\b|(?:create|drop|alter|truncate)\s+(?:\w+\s+){0,3}"
    r"(?:table|view|index|schema|database)\b|show\s+(?:tables|columns)|begin\s*;)",
    re.IGNORECASE | re.DOTALL,
)
_LETTERS = bytes(code if ord("a") <= code <= ord("z") else ord(" ") for code in range(256))
_TELLING = _MODES.keys() | _PROCEDURES | {"into"}


def looks_like_sql(text: str) -> bool:
    return _STARTS_AS_SQL.match(text, 0, 2000) is not None


def sql_effect(query: str) -> Effect:
    """Most queries hold no word that could change anything, and are spared the tokenizer.

    Their `reads` are left empty; `tables_read` gives them on demand.
    """
    if len(query) > LONGEST_PARSED:
        return UNKNOWN
    text = query.lower()
    words = _words(text)
    if _TELLING.isdisjoint(words):
        return Effect(programs=tuple(words[:1]), idle=text.strip("; \n") in ("", "select 1"))
    return _tokenized(query)


def _words(lowered: str) -> list[str]:
    return lowered.encode(errors="replace").translate(_LETTERS).decode().split()


def tables_read(query: str) -> tuple[str, ...]:
    return _tokenized(query).reads if len(query) <= LONGEST_PARSED else ()


@lru_cache(maxsize=1024)
def _tokenized(query: str) -> Effect:
    from sqlglot import TokenType, tokenize
    from sqlglot.errors import TokenError

    # SQLite's dialect takes every style of quoted name; PostgreSQL's knows `$$` bodies.
    for dialect in ("postgres" if "$$" in query else "sqlite", "mysql"):
        try:
            tokens = tokenize(query, dialect)
        except (TokenError, RecursionError):
            continue
        words = ["?" if "STRING" in t.token_type.name else t.text.lower() for t in tokens]
        for at, token in enumerate(tokens):
            if token.token_type == TokenType.IDENTIFIER:
                words[at] = f'"{words[at]}'  # so that no quoted name is taken for a keyword
        statements = (list(group) for end, group in groupby(words, ";".__eq__) if not end)
        return in_sequence([_statement(statement) for statement in statements])
    first = tuple(_words(query[:100].lower())[:1])
    return replace(UNKNOWN, changes=not _MODES.keys().isdisjoint(first), programs=first)


def _statement(words: list[str]) -> Effect:
    named = [
        (at, table)
        for at, word in enumerate(words)
        if (word in _BEFORE_TABLE and (word != "desc" or not at))
        and (table := _table(words[at + 1 : at + 12]))
    ]
    verb_at = _changing_verb(words)
    if verb_at is None:
        reads = tuple(dict.fromkeys(table for _, table in named))
        runs = words[0] in _PROCEDURES
        return Effect(may_change=runs, reads=reads, programs=(words[0],), atomic=not runs)
    written = next((table for at, table in named if at >= verb_at), None)
    writes = (Write(written, _MODES.get(words[verb_at], "whole")),) if written else ()
    reads = tuple(dict.fromkeys(table for _, table in named if table != written))
    return Effect(True, True, reads, writes, (words[0],))


def _changing_verb(words: list[str]) -> int | None:
    if words[0] in _MODES:
        return 0
    if words[0] == "with" or words[:2] == ["explain", "analyze"]:
        for at, word in enumerate(words[1:], 1):
            if word in ("insert", "update", "delete", "merge") and words[at - 1] != "for":
                return at
    return words.index("into") if words[0] == "select" and "into" in words else None


def _table(following: list[str]) -> str | None:
    while following and following[0] in ("if", "not", "exists", "only"):
        following = following[1:]
    if not following or following[0] in _NOT_A_TABLE:
        return None
    end = 1
    while following[end : end + 1] == ["."]:
        end += 2
    return "".join(following[:end]).replace('"', "")
