"""The user's step labels: `trajectory_id`, `step_index` and `label`, as CSV or JSON Lines."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.core.labels import Labels
from rl_reward_pipeline.core.masking import mask_identifier
from rl_reward_pipeline.core.plain_text import counted, shorten
from rl_reward_pipeline.sources.records import BadRecord
from rl_reward_pipeline.sources.tables import Spellings, scan_rows
from rl_reward_pipeline.sources.values import outcome_word

COLUMNS = ("trajectory_id", "step_index", "label")
CAUSE = "cause"  # the step made its run fail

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
    place: str  # the file and line
    run_id: str = ""
    step_index: str = ""
    label: str = ""
    damage: str = ""  # why the row could not be read at all


def read_label_rows(path: Path) -> list[LabelRow]:
    rows = []
    for row in scan_rows(path, COLUMNS):
        place = f"{path.name}:{row.line}"
        if isinstance(row, BadRecord):
            rows.append(LabelRow(place, damage=row.cause))
        else:
            rows.append(_label_row(place, *(row.cells[column] for column in COLUMNS)))
    if not rows:
        raise DataError(f"{path} holds no labels. It needs rows of {', '.join(COLUMNS)}.")
    return rows


def label_rows_of(records: Iterable[object]) -> list[LabelRow]:
    rows = []
    for index, record in enumerate(records):
        if not isinstance(record, Mapping) or not set(COLUMNS) <= record.keys():
            raise DataError(f"labels[{index}] is no dict with the keys {', '.join(COLUMNS)}.")
        cells = ("" if record[key] is None else str(record[key]).strip() for key in COLUMNS)
        rows.append(_label_row(f"labels[{index}]", *cells))
    return rows


def _label_row(place: str, run_id: str, step_index: str, label: str) -> LabelRow:
    return LabelRow(place, mask_identifier(run_id), _plain(step_index), _plain(label))


def match_labels(rows: list[LabelRow], step_counts: Mapping[str, int]) -> Labels:
    """`step_counts` gives each known run's length. Every row ends up counted somewhere."""
    runs = Spellings(step_counts)
    rows = [replace(row, run_id=runs.find(row.run_id) or row.run_id) for row in rows]
    meanings = _MEANINGS
    if {row.label for row in rows} - {"", CAUSE} == {"-1", "0", "1"}:
        meanings = _MEANINGS | {"0": None}  # the three-way scale of PRM800K
    good: dict[tuple[str, int], bool] = {}
    causes: dict[str, frozenset[int]] = {}
    disputed = set()
    neutral, unknown, unreadable = 0, [], []
    for row in rows:
        if row.damage:
            unreadable.append(f"{row.place}: {row.damage}")
        elif not _WHOLE_NUMBER.fullmatch(row.step_index):
            unreadable.append(f"{row.place}: step_index is not a whole number")
        elif row.label not in meanings and row.label != CAUSE:
            unreadable.append(f"{row.place}: the label is not {_KNOWN}")
        elif problem := _why_unknown(row, step_counts):
            unknown.append(f"{row.place}: {problem}")
        elif row.label == CAUSE:
            causes[row.run_id] = causes.get(row.run_id, frozenset()) | {int(row.step_index)}
        elif (meaning := meanings[row.label]) is None:
            neutral += 1
        elif good.setdefault(step := (row.run_id, int(row.step_index)), meaning) != meaning:
            disputed.add(step)
            unreadable.append(f"{row.place}: contradicts an earlier row, so neither is used")
    agreed = {step: meaning for step, meaning in good.items() if step not in disputed}
    return Labels(agreed, neutral, unknown, unreadable, causes)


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
