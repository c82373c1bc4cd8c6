"""The step table: every step row, with nothing left out."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from typing import Any

from rl_reward_pipeline.core.trajectory import ScoredRun, StepRow
from rl_reward_pipeline.training.selection import Row, Selection

COLUMNS = tuple(column.name for column in fields(StepRow))
_NUMBERS = ("outcome", "final_outcome", "reward", "credit", "blame", "advantage", "novelty")
FLAT_TYPES = (
    dict.fromkeys(COLUMNS, "string") | dict.fromkeys(_NUMBERS, "float64") | {"step_index": "int64"}
)


def step_rows(task: Sequence[ScoredRun], selection: Selection) -> Iterator[Row]:
    for scored in task:
        for row in scored.rows:
            yield {column: getattr(row, column) for column in COLUMNS}


def step_schema(rows: Sequence[Row]) -> Any:
    """Fixed, so that a column which is all null in one file keeps its type."""
    import pyarrow as pa

    types = {name: pa.type_for_alias(kind) for name, kind in FLAT_TYPES.items()}
    scorers = {name: pa.float64() for row in rows for name in row["scores"]}
    scores = pa.struct(scorers) if scorers else pa.null()
    return pa.schema(types | {"scores": scores, "flags": pa.list_(pa.string())})
