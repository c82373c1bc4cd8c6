"""The user's step labels: `trajectory_id`, `step_index` and `label`, as CSV or JSON Lines."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.core.masking import mask_identifier
from rl_reward_pipeline.core.metrics import StepLabels
from rl_reward_pipeline.core.plain_text import counted, shorten
from rl_reward_pipeline.evaluation.results import LabelSummary, Measure
from rl_reward_pipeline.sources.records import BadRecord
from rl_reward_pipeline.sources.tables import scan_rows

COLUMNS = ("trajectory_id", "step_index", "label")

_MEANINGS: dict[str, bool | None] = {
    **dict.fromkeys(("good", "1", "true", "yes", "y", "+", "correct", "positive", "pass"), True),
    **dict.fromkeys(("bad", "0", "-1", "false", "no", "n", "-", "incorrect", "wrong"), False),
    **dict.fromkeys(("negative", "fail"), False),
    **dict.fromkeys(("", "neutral", "unknown", "n/a", "null"), None),
}
_WHOLE_NUMBER = re.compile(r"\+?(-?[0-9]{1,9})(?:[.,]0*)?")  # spreadsheets write 3 as 3.0
_SHOWN_PROBLEMS = 5


@dataclass(frozen=True, slots=True)
class LabelRow:
    place: str  # the file and line
    run_id: str = ""
    step_index: str = ""
    label: str = ""
    damage: str = ""  # why the row could not be read at all


@dataclass(frozen=True, slots=True)
class Labels:
    good: StepLabels
    neutral: int
    unknown_steps: list[str]  # a sentence for each such row
    unreadable: list[str]

    def summary(self, measure: Measure) -> LabelSummary:
        good = sum(self.good.values())
        return LabelSummary(
            measure=measure,
            good=good,
            bad=len(self.good) - good,
            neutral=self.neutral,
            unknown_steps=len(self.unknown_steps),
            unreadable=len(self.unreadable),
            problems=(*self.unknown_steps[:_SHOWN_PROBLEMS], *self.unreadable[:_SHOWN_PROBLEMS]),
        )


def read_label_rows(path: Path) -> list[LabelRow]:
    rows = []
    for row in scan_rows(path, COLUMNS):
        place = f"{path.name}:{row.line}"
        if isinstance(row, BadRecord):
            rows.append(LabelRow(place, damage=row.cause))
        else:
            run_id, step_index, label = (row.cells[column] for column in COLUMNS)
            rows.append(LabelRow(place, mask_identifier(run_id), _plain(step_index), _plain(label)))
    if not rows:
        raise DataError(f"{path} holds no labels. It needs rows of {', '.join(COLUMNS)}.")
    return rows


def match_labels(rows: list[LabelRow], step_counts: Mapping[str, int]) -> Labels:
    """`step_counts` gives each known run's length. Every row ends up counted somewhere."""
    meanings = _MEANINGS
    if {row.label for row in rows} - {""} == {"-1", "0", "1"}:
        meanings = _MEANINGS | {"0": None}  # the three-way scale of PRM800K
    good: dict[tuple[str, int], bool] = {}
    disputed = set()
    neutral, unknown, unreadable = 0, [], []
    for row in rows:
        if row.damage:
            unreadable.append(f"{row.place}: {row.damage}")
        elif not _WHOLE_NUMBER.fullmatch(row.step_index):
            unreadable.append(f"{row.place}: step_index is not a whole number")
        elif row.label not in meanings:
            unreadable.append(f"{row.place}: the label is not good or bad, 1 or 0, true or false")
        elif problem := _why_unknown(row, step_counts):
            unknown.append(f"{row.place}: {problem}")
        elif (meaning := meanings[row.label]) is None:
            neutral += 1
        elif good.setdefault(step := (row.run_id, int(row.step_index)), meaning) != meaning:
            disputed.add(step)
            unreadable.append(f"{row.place}: contradicts an earlier row, so neither is used")
    agreed = {step: meaning for step, meaning in good.items() if step not in disputed}
    return Labels(agreed, neutral, unknown, unreadable)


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
    return number[1] if number else cell.lower()
