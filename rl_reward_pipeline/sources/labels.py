"""The user's step labels: `trajectory_id`, `step_index` and `label`, as CSV or JSON Lines."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Final, NamedTuple

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.core.labels import Labels, Origin, StepLabel
from rl_reward_pipeline.core.masking import mask_identifier
from rl_reward_pipeline.core.plain_text import counted, from_spreadsheet, shorten
from rl_reward_pipeline.sources.records import BadRecord
from rl_reward_pipeline.sources.tables import Spellings, scan_rows
from rl_reward_pipeline.sources.values import outcome_word

COLUMNS = ("trajectory_id", "step_index", "label")
CAUSE: Final = "cause"  # the step made its run fail

_KNOWN = "good or bad, 1 or 0, true or false, or cause"
_MEANINGS: dict[str, bool | None] = {
    **dict.fromkeys(("good", "1", "true", "yes", "y", "+", "correct", "positive", "pass"), True),
    **dict.fromkeys(("bad", "0", "-1", "false", "no", "n", "-", "incorrect", "wrong"), False),
    **dict.fromkeys(("negative", "fail"), False),
    **dict.fromkeys(("", "neutral", "unknown", "n/a", "null"), None),
}
_WHOLE_NUMBER = re.compile(r"\+?(-?[0-9]{1,9})(?:[.,]0*)?")  # spreadsheets write 3 as 3.0


@dataclass(frozen=True, slots=True)
class LabelRow:
    """A label as it was given, before it is matched to a known step."""

    place: str  # the file and line
    run_id: str = ""
    step_index: str = ""
    label: str = ""
    damage: str = ""  # why the row could not be read at all
    origin: Origin = "file"
    by: str = ""

    @classmethod
    def of(cls, label: StepLabel, damage: str = "") -> "LabelRow":
        place = f"the stored label from {label.by or 'a person'}"
        step = label.trajectory_id, str(label.step_index)
        return cls(place, *step, label.label, damage, label.origin, label.by)


class UsableLabels(NamedTuple):
    labels: list[StepLabel]
    neutral: int
    unknown_steps: list[str]
    unreadable: list[str]


def read_label_rows(path: Path, *, may_be_empty: bool = False) -> list[LabelRow]:
    rows = []
    is_blank = may_be_empty and path.is_file() and not path.stat().st_size
    for row in [] if is_blank else scan_rows(path, COLUMNS):
        place = f"{path.name}:{row.line}"
        if isinstance(row, BadRecord):
            rows.append(LabelRow(place, damage=row.cause))
        else:
            rows.append(replace(label_row(place, row.cells), by=path.name))
    if not rows and not may_be_empty:
        raise DataError(f"{path} holds no labels. It needs rows of {', '.join(COLUMNS)}.")
    return _on_one_scale(rows)


def label_rows_of(records: Iterable[object]) -> list[LabelRow]:
    rows = []
    for index, record in enumerate(records):
        if not isinstance(record, Mapping) or not set(COLUMNS) <= record.keys():
            raise DataError(f"labels[{index}] is no dict with the keys {', '.join(COLUMNS)}.")
        cells = {key: "" if record[key] is None else str(record[key]).strip() for key in COLUMNS}
        rows.append(label_row(f"labels[{index}]", cells))
    return _on_one_scale(rows)


def label_row(place: str, cells: Mapping[str, str]) -> LabelRow:
    run_id, step_index, label = (from_spreadsheet(cells[column]) for column in COLUMNS)
    return LabelRow(place, mask_identifier(run_id), _plain(step_index), _plain(label))


def is_three_way(rows: Iterable[LabelRow]) -> bool:
    """As in PRM800K, where 0 lies between -1 and 1."""
    return {row.label for row in rows} >= {"-1", "0", "1"}


def _on_one_scale(rows: list[LabelRow]) -> list[LabelRow]:
    if not is_three_way(rows):
        return rows
    return [replace(row, label="neutral") if row.label == "0" else row for row in rows]


def match_labels(rows: Iterable[LabelRow], step_counts: Mapping[str, int]) -> Labels:
    """`step_counts` gives each known run's length. Every row ends up counted somewhere."""
    return Labels.of(*usable_labels(rows, step_counts))


def usable_labels(rows: Iterable[LabelRow], step_counts: Mapping[str, int]) -> UsableLabels:
    """Also those that a higher origin overrules."""
    runs = Spellings(step_counts)
    found, neutral, unknown, unreadable = [], 0, [], []
    said: dict[tuple[str, int, Origin], bool] = {}
    disputed = set()
    for given in rows:
        row = replace(given, run_id=runs.find(given.run_id) or given.run_id)
        if problem := _why_unreadable(row):
            unreadable.append(f"{row.place}: {problem}")
        elif problem := _why_unknown(row, step_counts):
            unknown.append(f"{row.place}: {problem}")
        elif row.label == CAUSE:
            found.append(StepLabel(row.run_id, int(row.step_index), CAUSE, row.origin, row.by))
        elif (good := _MEANINGS[row.label]) is None:
            neutral += 1
        elif said.setdefault(step := (row.run_id, int(row.step_index), row.origin), good) == good:
            found.append(StepLabel(*step[:2], "good" if good else "bad", row.origin, row.by))
        else:
            disputed.add(step)
            unreadable.append(f"{row.place}: contradicts an earlier row, so neither is used")
    agreed = [
        one
        for one in dict.fromkeys(found)
        if one.label == CAUSE or (one.trajectory_id, one.step_index, one.origin) not in disputed
    ]
    return UsableLabels(agreed, neutral, unknown, unreadable)


def _why_unreadable(row: LabelRow) -> str | None:
    if row.damage:
        return row.damage
    if not _WHOLE_NUMBER.fullmatch(row.step_index):
        return "step_index is not a whole number"
    return None if row.label in _MEANINGS or row.label == CAUSE else f"the label is not {_KNOWN}"


def _why_unknown(row: LabelRow, step_counts: Mapping[str, int]) -> str | None:
    run = shorten(row.run_id, 80)
    if row.run_id not in step_counts:
        return f"there is no run '{run}'"
    if not 0 <= int(row.step_index) < step_counts[row.run_id]:
        steps = counted(step_counts[row.run_id], "step")
        return f"'{run}' has {steps}, counted from 0, so no step {row.step_index}"
    return None


def _plain(cell: str) -> str:
    number = _WHOLE_NUMBER.fullmatch(cell)
    return number[1] if number else outcome_word(cell)
