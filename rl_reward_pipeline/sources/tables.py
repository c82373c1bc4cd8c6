"""Tables as people save them: CSV with any usual separator or a title, JSON Lines, or JSON."""

import csv
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path

from rl_reward_pipeline.core.errors import DataError, UsageError
from rl_reward_pipeline.sources.records import NOT_UTF8, BadRecord, read_records
from rl_reward_pipeline.sources.unpacking import open_unpacked
from rl_reward_pipeline.sources.values import as_name

Column = str | tuple[str, ...]
"""A column's name, or the names that it may go by, the preferred one first."""

_SEPARATORS = ",;\t|"
_LINES_ABOVE_HEADER = 50


@dataclass(frozen=True, slots=True)
class Row:
    line: int
    cells: dict[str, str]  # by `column_name`; stripped, and "" where empty or null
    headings: tuple[str, ...] = ()  # those of `cells` that the file itself has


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
            text = stream.read().decode("utf-8-sig")
        is_json = re.match(r"\s*(?:\[\s*)?\{", text)
        rows = _json_rows(path) if is_json else _csv_rows(text, columns)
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


def _json_rows(path: Path) -> Iterator[Row | BadRecord]:
    for record in read_records(path):
        if isinstance(record, BadRecord):
            yield record
        elif isinstance(record.value, dict):
            cells = {column_name(key): as_name(value) or "" for key, value in record.value.items()}
            yield Row(record.line or 1, cells)
        else:
            yield BadRecord(record.line, "the row is not a JSON object")


def _csv_rows(text: str, columns: list[tuple[str, ...]]) -> Iterator[Row | BadRecord]:
    lines = list(io.StringIO(text, newline=""))
    above, separator, header = _find_header(lines, columns)
    reader = csv.reader(lines[above + 1 :], delimiter=separator, skipinitialspace=True, strict=True)
    for raw in reader:
        line, cells = above + 1 + reader.line_num, [cell.strip() for cell in raw]
        if any(cells[len(header) :]):
            cause = f"the row has more cells than the header; quote cells that hold {separator!r}"
            yield BadRecord(line, cause)
        elif any(cells) and not _repeats_header(cells, header):
            cells += [""] * len(header)
            yield Row(line, dict(zip(header, cells, strict=False)))


def _repeats_header(cells: list[str], header: list[str]) -> bool:
    return all(column_name(cell) == name for cell, name in zip(cells, header, strict=False))


def _find_header(lines: list[str], columns: list[tuple[str, ...]]) -> tuple[int, str, list[str]]:
    """The first line that, split by one of the separators, names every required column."""
    for number, line in enumerate(islice(lines, _LINES_ABOVE_HEADER)):
        for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
            header = [column_name(cell) for cell in next(csv.reader([line], delimiter=separator))]
            if all(set(names) & set(header) for names in columns):
                twice = [name for names in columns for name in names if header.count(name) > 1]
                twice = [name for name in twice if name]  # empty columns have no name to share
                if twice:
                    raise DataError(f"two columns are named {twice[0]}; rename one")
                return number, separator, header
    wanted = "; ".join(map(_either, columns))
    raise DataError(f"no header row names the columns that are needed: {wanted}")


def _either(names: tuple[str, ...]) -> str:
    return " or ".join(filter(None, names))
