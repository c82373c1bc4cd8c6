"""Writing a file of labels, as CSV or, by its name, as JSON Lines."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from rl_reward_pipeline.core.errors import DataError, UsageError
from rl_reward_pipeline.core.files import write_text
from rl_reward_pipeline.core.labels import LabelName, StepLabel
from rl_reward_pipeline.core.plain_text import spreadsheet_text
from rl_reward_pipeline.sources.labels import COLUMNS, is_three_way, label_row
from rl_reward_pipeline.sources.records import BadRecord
from rl_reward_pipeline.sources.tables import Spellings, scan_rows

Cells = Mapping[str, str]


def labels_text(labels: Iterable[StepLabel], *, as_json: bool = False) -> str:
    """What `read_label_rows` reads back."""
    rows = (_cells(one.trajectory_id, one.step_index, one.label) for one in labels)
    return _text(list(rows), as_json)


def label_in_file(path: Path, run_id: str, step_index: int, label: LabelName | None) -> None:
    """Give one step this label, or with None no label. Other rows and columns are kept."""
    rows, own = _rows_of(path), Spellings([run_id])
    kept, earlier = [], {}
    for cells in rows:
        row = label_row("", cells)
        if own.find(row.run_id) and row.step_index == str(step_index):
            earlier = dict(cells)
        else:
            kept.append(cells)
    if is_three_way(label_row("", cells) for cells in rows):  # 0 must not come to mean bad
        kept = [{**c, "label": "neutral"} if label_row("", c).label == "0" else c for c in kept]
    if label:
        kept.append({**earlier, **_cells(run_id, step_index, label)})
    try:
        write_text(path, _text(kept, path.suffix.lower() in (".jsonl", ".ndjson", ".json")))
    except OSError as error:
        raise UsageError(f"{path} cannot be written: {error.strerror}.") from None


def _rows_of(path: Path) -> list[Cells]:
    rows: list[Cells] = []
    for row in scan_rows(path, COLUMNS) if path.exists() and path.stat().st_size else []:
        if isinstance(row, BadRecord):
            raise DataError(f"{path}:{row.line}: {row.cause}. Saving would lose it; mend it first.")
        rows.append(row.cells)
    return rows


def _cells(run_id: str, step_index: int, label: str) -> Cells:
    return dict(zip(COLUMNS, (run_id, str(step_index), label), strict=True))


def _text(rows: Sequence[Cells], as_json: bool) -> str:
    if as_json:
        return "".join(f"{json.dumps(_with_number(row))}\n" for row in rows)
    text = io.StringIO()
    columns = list(dict.fromkeys([*COLUMNS, *(column for row in rows for column in row)]))
    table = csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n")
    table.writerow(columns)
    table.writerows([spreadsheet_text(row.get(column, "")) for column in columns] for row in rows)
    return text.getvalue()


def _with_number(row: Cells) -> dict[str, object]:
    index = row["step_index"]
    return {**row, "step_index": int(index) if index.isdecimal() and len(index) < 10 else index}
