"""Tables and figures for the Dagster UI."""

from collections.abc import Iterable, Mapping

import dagster as dg

from rl_reward_pipeline.core.plain_text import shorten

Cell = str | float | int | bool | None
_CELL_WIDTH = 300
_ROWS = 50


def table(
    rows: Iterable[Mapping[str, Cell]], limit: int = _ROWS, total: int | None = None
) -> dg.MetadataValue:
    """Unlike Markdown, a table's cells are shown as text, whatever a log put in them.

    One that is cut says so in its last row. `total` counts rows that were never fetched, too.
    """
    rows = list(rows)
    if not rows:
        return dg.MetadataValue.text("none")
    shown = [{_words(name): cell(value) for name, value in row.items()} for row in rows[:limit]]
    first, *others = shown[0]
    if more := (total or len(rows)) - len(shown):
        shown.append({first: f"… and {more:,} more", **dict.fromkeys(others, "")})
    schema = dg.TableSchema([dg.TableColumn(name) for name in (first, *others)])
    return dg.MetadataValue.table([dg.TableRecord(row) for row in shown], schema)


def figures(values: Mapping[str, Cell]) -> dict[str, Cell]:
    """Rounded, and named in words. One that is None is left out."""
    return {_words(name): cell(value) for name, value in values.items() if value is not None}


def column_schema(columns: Mapping[str, tuple[str, str]]) -> dict[str, dg.TableSchema]:
    """Asset metadata from each column's type and description."""
    described = [dg.TableColumn(name, kind, about) for name, (kind, about) in columns.items()]
    return {"dagster/column_schema": dg.TableSchema(described)}


def cell(value: Cell) -> Cell:
    if isinstance(value, float):
        return round(value, 3)
    return shorten(value, _CELL_WIDTH) if isinstance(value, str) else value


def _words(name: str) -> str:
    return name.replace("_", " ").replace("/", ": ")
