"""The survey's rules, techniques and notes: data in `knowledge/`, which a user's files extend."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal, cast, get_args

from pydantic import AfterValidator, Field, ValidationError

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.settings import Settings
from rl_reward_pipeline.survey.findings import Role
from rl_reward_pipeline.survey.settings import Feature
from rl_reward_pipeline.survey.symbols import Kind, Unit

_BY_PATH: tuple[Role, ...] = ("harness", "stock", "test", "docs", "retired", "example", "vendored")


@dataclass(frozen=True)
class Pattern:
    kinds: tuple[Kind, ...]
    regex: re.Pattern[str]

    def is_in(self, unit: Unit) -> bool:
        return any(
            any(map(self.regex.search, part.facts.get(kind, ())))
            for part in unit.with_members()
            for kind in self.kinds
        )


@lru_cache(maxsize=1000)
def pattern(text: str) -> Pattern:
    """From `KIND,KIND: REGEX`. The kind `name` stands for def, set and use."""
    head, _, regex = text.partition(":")
    kinds = tuple(kind.strip() for kind in head.replace("name", "def,set,use").split(","))
    if not regex.strip() or not set(kinds) <= set(get_args(Kind)):
        raise ValueError(f"write KIND: REGEX, where KIND is name, {', '.join(get_args(Kind))}")
    return Pattern(cast(tuple[Kind, ...], kinds), _compiled(regex.strip()))


def _compiled(regex: str) -> re.Pattern[str]:
    try:
        return re.compile(regex)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None


PatternText = Annotated[str, AfterValidator(lambda text: pattern(text) and text)]
RegexText = Annotated[str, AfterValidator(lambda text: _compiled(text).pattern)]


class Rule(Settings):
    """A sign in the code. With a `feature` it decides a cell; without, other rules can need it."""

    says: str
    match: tuple[PatternText, ...] = Field(description="Any of these finds the code to cite.")
    also: tuple[PatternText, ...] = Field((), description="All hold in that function or class.")
    unless: tuple[PatternText, ...] = Field((), description="None holds there.")
    in_file: tuple[PatternText, ...] = Field((), description="All hold in its file.")
    needs: tuple[str, ...] = Field((), description="Earlier rules that the repository meets.")
    without: tuple[str, ...] = Field((), description="Earlier rules that it does not meet.")
    feature: Feature | None = None
    verdict: Literal["yes", "partial"] = "yes"
    technique: str | None = None
    algorithm: bool = Field(False, description="List it among the key algorithms.")
    adaptable: bool = Field(True, description="False: it proves its cell, but serves no target.")
    stock_counts: bool = Field(False, description="Using a vendored copy of this is a full yes.")


class Technique(Settings):
    """A way to improve a target, with estimates for when nothing has been measured."""

    title: str
    feature: Feature
    gives: str
    impact: float = Field(ge=0, le=5)
    days: float = Field(gt=0)
    first_step: str
    risk: str
    mitigation: str
    scorer: str | None = None
    needs_model: bool = False
    provided: str = Field("", description="What this pipeline already does of it.")
    left: str = Field("", description="What is then left to build in the team's own code.")
    days_to_connect: int | None = Field(None, gt=0, description="The days that `left` takes.")


class Note(Settings):
    topic: str
    text: str
    rests_on: dict[str, str] = Field(min_length=1, description="FILE::SYMBOL to its fingerprint.")
    question: bool = False
    scorers: tuple[str, ...] = ()


class Expected(Settings):
    name: str
    match: PatternText
    otherwise: str


class MethodNotes(Settings):
    """Notes on one method. They attach to any checkout with half of the `recognised_by` symbols."""

    title: str
    commit: str
    labelled_by: str = "model-labelled"
    recognised_by: tuple[str, ...] = Field(min_length=1)
    notes: tuple[Note, ...] = ()
    expected: tuple[Expected, ...] = ()


class Layout(Settings):
    """Expressions over a file's path, and names of packages."""

    test: tuple[RegexText, ...]
    docs: tuple[RegexText, ...]
    harness: tuple[RegexText, ...]
    stock: tuple[RegexText, ...]
    retired: tuple[RegexText, ...]
    example: tuple[RegexText, ...]
    vendored: tuple[RegexText, ...]
    vendored_packages: tuple[str, ...]
    framework_extras: tuple[RegexText, ...]
    frameworks: tuple[str, ...]
    gpu_only: tuple[str, ...]
    distributed: tuple[str, ...]
    fix_torch: tuple[str, ...]

    def is_framework_extra(self, path: str) -> bool:
        return any(re.search(regex, path) for regex in self.framework_extras)

    def patterns(self) -> list[tuple[Role, re.Pattern[str]]]:
        return [(role, re.compile("|".join(getattr(self, role)), re.I)) for role in _BY_PATH]


class Rulebook(Settings):
    layout: Layout
    looked_for: dict[Feature, str]
    rules: dict[str, Rule]
    techniques: dict[str, Technique]
    readings: dict[str, MethodNotes]


def load_rulebook(extra: Sequence[Path] = ()) -> Rulebook:
    """The built-in files, then the user's: a known id replaces its entry, and layout lists grow."""
    built_in = sorted(files(__package__).joinpath("knowledge").iterdir(), key=str)
    merged: dict[str, Any] = {}
    for file in built_in:
        _merge(merged, tomllib.loads(file.read_text(encoding="utf-8")))
    rulebook = Rulebook.model_validate(merged)
    for path in extra:
        try:
            _merge(merged, tomllib.loads(path.read_text(encoding="utf-8-sig")))
            rulebook = Rulebook.model_validate(merged)
            _check_references(rulebook)
        except ValidationError as error:
            first = error.errors()[0]
            raise UsageError(
                f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}"
            ) from None
        except (OSError, ValueError, RecursionError) as error:
            raise UsageError(f"{path}: {error} (survey.rules)") from None
    return rulebook


def _merge(merged: dict[str, Any], addition: dict[str, Any]) -> None:
    for section, entries in addition.items():
        if not isinstance(entries, dict):
            raise ValueError(f"write each entry as a table, such as [{section}.my-id]")
        known = merged.setdefault(section, {})
        for key, value in entries.items():
            grows = section == "layout" and isinstance(value, list)
            known[key] = [*known.get(key, ()), *value] if grows else value


def _check_references(rulebook: Rulebook) -> None:
    earlier: set[str] = set()
    for name, rule in rulebook.rules.items():
        if unknown := {*rule.needs, *rule.without} - earlier:
            raise ValueError(f"rules.{name} refers to {min(unknown)}, which is no earlier rule")
        if rule.technique and rule.technique not in rulebook.techniques:
            raise ValueError(f"rules.{name} names the unknown technique {rule.technique}")
        earlier.add(name)
