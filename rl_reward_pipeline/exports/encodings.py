"""Rows to bytes, a few at a time: JSON Lines, CSV and Parquet."""

import codecs
import csv
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO, Any

import msgspec

from rl_reward_pipeline.exports.selection import Row

WriteRow = Callable[[Row], object]
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")


@contextmanager
def json_lines(file: IO[bytes]) -> Iterator[WriteRow]:
    encode = msgspec.json.Encoder().encode
    yield lambda row: file.write(encode(row) + b"\n")


@contextmanager
def csv_table(file: IO[bytes], columns: Sequence[str]) -> Iterator[WriteRow]:
    # Text is always quoted, so that no spreadsheet starts a new cell at a semicolon or tab in it.
    table = csv.writer(codecs.getwriter("utf-8")(file), quoting=csv.QUOTE_NONNUMERIC)
    table.writerow(columns)
    yield lambda row: table.writerow([_cell(row[column]) for column in columns])


@contextmanager
def parquet(file: IO[bytes], schema: Any, group_rows: int) -> Iterator[WriteRow]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    waiting: list[Row] = []
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:

        def flush() -> None:
            writer.write_table(pa.Table.from_pylist(waiting, schema))
            waiting.clear()

        def write(row: Row) -> None:
            waiting.append(row)
            if len(waiting) >= group_rows:
                flush()

        yield write
        if waiting:
            flush()


def _cell(value: object) -> object:
    if isinstance(value, dict):
        return msgspec.json.encode(value).decode()
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
