"""Tables as people and pandas save them: CSV with any usual separator or a title, or JSON."""

import csv
import io
import re
import unicodedata
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from rl_reward_pipeline.core.errors import DataError, UsageError
from rl_reward_pipeline.sources.records import NOT_UTF8, BadRecord, Record, read_records
from rl_reward_pipeline.sources.unpacking import open_unpacked
from rl_reward_pipeline.sources.values import Fields, as_name, as_object

Column = str | tuple[str, ...]
"""A column's name, or the names that it may go by, the preferred one first."""

INDEX = ""  # the heading of an index that has no name, and of the keys of a JSON object

_OTHER_KINDS = {
    b"PK\x03\x04": "a workbook",
    b"\xd0\xcf\x11\xe0": "a workbook",
    b"PAR1": "Parquet",
}
_WHOLE_NUMBER = re.compile(r"0*(\d+?)(?:[.,]0+)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:,\d{3}){1,6}")
_SEPARATORS = ",;\t|"
_LINES_ABOVE_HEADER = 50


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: dict[str, str]  # by `column_name`; stripped, and "" where empty or null
    headings: tuple[str, ...] = ()  # those of `cells` that the file itself has


class Spellings:
    """Finds an id though a program on the way has spelled it anew."""

    def __init__(self, ids: Collection[str]) -> None:
        self._ids = ids
        self._by_plain_form: dict[str, str | None] = {}
        for one in ids:
            plain = _plain_id(one)
            self._by_plain_form[plain] = None if plain in self._by_plain_form else one

    def find(self, name: str) -> str | None:
        """None also where it could be either of two."""
        return name if name in self._ids else self._by_plain_form.get(_plain_id(name))


def _plain_id(name: str) -> str:
    """pandas saves 7 as 7.0 once a cell is empty, Excel 007 as 7, and macOS é in two parts."""
    if _THOUSANDS.fullmatch(name):
        return name.replace(",", "")
    number = _WHOLE_NUMBER.fullmatch(name) if len(name) < 40 else None
    return number[1] if number else unicodedata.normalize("NFC", name)


@lru_cache(maxsize=1024)
def column_name(heading: str) -> str:
    """`Task ID`, `task-id` and `taskId` are all `task_id`."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading))).lower()


def scan_rows(path: Path, required: Sequence[Column]) -> list[Row | BadRecord]:
    """Every row that is not empty, or why it cannot be read.

    A required column with several names is also found under the first of them.
    """
    columns = [(column,) if isinstance(column, str) else column for column in required]
    try:
        with open_unpacked(path) as stream:
            if kind := _OTHER_KINDS.get(stream.peek()[:4]):
                raise DataError(f"the file is {kind}; save the table as CSV")
            text = stream.read().decode("utf-8-sig")
        is_json = re.match(r"\s*(?:\[\s*)?\{", text)
        rows = _json_rows(path, columns) if is_json else _csv_rows(text, columns)
        return [row if isinstance(row, BadRecord) else _complete(row, columns) for row in rows]
    except FileNotFoundError:
        raise UsageError(f"{path} does not exist") from None
    except UnicodeDecodeError:
        raise DataError(f"{path}: {NOT_UTF8}") from None
    except (DataError, OSError, EOFError, csv.Error, zlib.error) as error:
        raise DataError(f"{path}: {error}") from None


def _complete(row: Row, columns: list[tuple[str, ...]]) -> Row | BadRecord:
    cells = dict(row.cells)
    for names in columns:
        present = [row.cells[name] for name in names if name in row.cells]
        if not present:
            return BadRecord(row.line, f"the row has no {_either(names)}; add it")
        cells[names[0]] = present[0]
    return Row(row.line, cells, tuple(row.cells))


def _json_rows(path: Path, columns: list[tuple[str, ...]]) -> Iterator[Row | BadRecord]:
    records = list(read_records(path))
    if len(records) == 1 and isinstance(only := records[0], Record) and as_object(only.value):
        records = [Record(only.line, row) for row in _rows_in(only.value, columns)]
    for record in records:
        if isinstance(record, BadRecord):
            yield record
        elif isinstance(record.value, dict):
            cells = {column_name(key): as_name(value) or "" for key, value in record.value.items()}
            yield Row(record.line or 1, cells)
        else:
            yield BadRecord(record.line, "the row is not a JSON object")


def _rows_in(document: Fields, columns: list[tuple[str, ...]]) -> list[Any]:
    """Each layout of pandas' `to_json`, a plain object of values by id, or else a single row."""
    is_by_column = not set(columns[-1]).isdisjoint(map(column_name, document))
    if (rows := frame_rows(document, is_by_column=is_by_column)) is not None:
        return rows
    if is_by_column or INDEX not in columns[0]:
        return [document]
    return [{INDEX: key, columns[-1][0]: value} for key, value in document.items()]


def frame_rows(document: Fields, *, is_by_column: bool) -> list[Any] | None:
    """The rows of a data frame, if `to_json` may have saved one so."""
    if isinstance(data := document.get("data"), list):
        headings = document.get("columns")
        if not isinstance(headings, list):
            return data
        index = document["index"] if isinstance(document.get("index"), list) else [""] * len(data)
        return [
            dict(zip(map(str, [INDEX, *headings]), [key, *row], strict=False))
            for key, row in zip(index, data, strict=False)
            if isinstance(row, list)
        ]
    if not all(isinstance(part, dict) for part in document.values()):
        return None
    if not is_by_column:
        return [row | {INDEX: key} for key, row in document.items()]
    keys = dict.fromkeys(key for cells in document.values() for key in cells)
    return [{name: at.get(key) for name, at in document.items()} | {INDEX: key} for key in keys]


def _csv_rows(text: str, columns: list[tuple[str, ...]]) -> Iterator[Row | BadRecord]:
    lines = list(io.StringIO(text, newline=""))
    above, separator, header = _find_header(lines, columns)
    reader = csv.reader(lines[above + 1 :], delimiter=separator, skipinitialspace=True, strict=True)
    for raw in reader:
        line, cells = above + 1 + reader.line_num, [cell.strip() for cell in raw]
        if any(cells[len(header) :]):
            cause = f"the row has more cells than the header; quote cells that hold {separator!r}"
            yield BadRecord(line, cause)
        elif any(cells) and cells != ["```"] and not _repeats_header(cells, header):
            cells += [""] * len(header)
            yield Row(line, dict(reversed(list(zip(header, cells, strict=False)))))


def _repeats_header(cells: list[str], header: list[str]) -> bool:
    return all(column_name(cell) == name for cell, name in zip(cells, header, strict=False))


def _find_header(lines: list[str], columns: list[tuple[str, ...]]) -> tuple[int, str, list[str]]:
    """The first line that, split by one of the separators, names every required column."""
    named = [tuple(filter(None, names)) for names in columns]
    if named != columns:  # a title row has empty cells too, so an index is the last resort
        with suppress(DataError):
            return _find_header(lines, named)
    for number, line in enumerate(islice(lines, _LINES_ABOVE_HEADER)):
        for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
            header = [column_name(cell) for cell in next(csv.reader([line], delimiter=separator))]
            if all(set(names) & set(header) for names in columns):
                twice = [name for names in named for name in names if header.count(name) > 1]
                if twice:
                    raise DataError(f"two columns are named {twice[0]}; rename one")
                return number, separator, header
    wanted = "; ".join(map(_either, columns))
    raise DataError(f"no header row names the columns that are needed: {wanted}")


def _either(names: tuple[str, ...]) -> str:
    return " or ".join(filter(None, names))
