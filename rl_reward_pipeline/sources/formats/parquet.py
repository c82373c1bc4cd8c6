"""Parquet files: each row is a record, in whichever format it is."""

import json
from collections.abc import Iterator
from pathlib import Path

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.formats import art
from rl_reward_pipeline.sources.records import BadRecord, Record, decode_record
from rl_reward_pipeline.sources.unpacking import check_unpacked_size
from rl_reward_pipeline.sources.values import Fields


def records(path: Path) -> Iterator[Record | BadRecord]:
    """The rows, numbered as lines would be."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            check_unpacked_size(sum(group.total_byte_size for group in groups), path.stat().st_size)
            record = art.row_record if "group_index" in file.schema_arrow.names else _record
            rows = (row for batch in file.iter_batches(16) for row in batch.to_pylist())
            yield from (record(row, number) for number, row in enumerate(rows, 1))
    except (pa.ArrowException, OverflowError) as error:
        raise DataError(f"the Parquet file is damaged or incomplete: {error}") from None


def _record(row: Fields, number: int) -> Record | BadRecord:
    return decode_record(json.dumps(row, default=str).encode(), number)
