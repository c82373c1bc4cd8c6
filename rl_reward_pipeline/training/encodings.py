"""Rows to bytes, a few at a time: JSON Lines, CSV and Parquet."""

import codecs
import csv
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import IO, Any

import msgspec

from rl_reward_pipeline.core.plain_text import printable, spreadsheet_text
from rl_reward_pipeline.training.selection import Row

WriteRow = Callable[[Row], object]


@contextmanager
def json_lines(file: IO[bytes]) -> Iterator[WriteRow]:
    encode = msgspec.json.Encoder().encode

    def write(row: Row) -> None:
        line = encode(row)
        # In ASCII, no character of a log can end the line or speak to a terminal.
        file.write((line if line.isascii() else json.dumps(row).encode()) + b"\n")

    yield write


@contextmanager
def csv_table(file: IO[bytes], columns: Sequence[str]) -> Iterator[WriteRow]:
    # Text is always quoted, so that no spreadsheet starts a new cell at a semicolon or tab in it.
    table = csv.writer(codecs.getwriter("utf-8")(file), quoting=csv.QUOTE_NONNUMERIC)
    table.writerow(columns)
    yield lambda row: table.writerow([_cell(row[column]) for column in columns])


@contextmanager
def parquet(
    file: IO[bytes], schema_for: Callable[[Sequence[Row]], Any], group_rows: int
) -> Iterator[WriteRow]:
    """`schema_for` is given the first group of rows, which may be empty."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    waiting: list[Row] = []
    writer = None
    with ExitStack() as stack:

        def flush() -> None:
            nonlocal writer
            if writer is None:
                opened = pq.ParquetWriter(file, schema_for(waiting), compression="zstd")
                writer = stack.enter_context(opened)
            writer.write_table(pa.Table.from_pylist(waiting, writer.schema))
            waiting.clear()

        def write(row: Row) -> None:
            if len(waiting) == group_rows:
                flush()
            waiting.append(row)

        yield write
        flush()


def _cell(value: object) -> object:
    if isinstance(value, dict | list):
        return msgspec.json.encode(value).decode()
    if not isinstance(value, str):
        return value
    return printable(spreadsheet_text(value))
