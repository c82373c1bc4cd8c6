"""Tables for the Dagster UI."""

from collections.abc import Iterable, Mapping

import dagster as dg

from rl_reward_pipeline.core.plain_text import shorten

Cell = str | float | int | bool | None
_CELL_WIDTH = 300


def table(rows: Iterable[Mapping[str, Cell]]) -> dg.MetadataValue:
    """Unlike Markdown, a table's cells are shown as text, whatever a log put in them."""
    records = [dg.TableRecord({name: cell(value) for name, value in row.items()}) for row in rows]
    if not records:
        return dg.MetadataValue.text("none")
    columns = [dg.TableColumn(name) for name in records[0].data]
    return dg.MetadataValue.table(records, dg.TableSchema(columns))


def column_schema(columns: Mapping[str, tuple[str, str]]) -> dict[str, dg.TableSchema]:
    """Asset metadata from each column's type and description."""
    described = [dg.TableColumn(name, kind, about) for name, (kind, about) in columns.items()]
    return {"dagster/column_schema": dg.TableSchema(described)}


def cell(value: Cell) -> Cell:
    if isinstance(value, float):
        return round(value, 3)
    return shorten(value, _CELL_WIDTH) if isinstance(value, str) else value
