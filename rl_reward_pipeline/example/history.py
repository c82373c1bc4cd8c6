"""The synthetic history that ships with the package. `examples/make_history.py` makes it."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_DATA = Path(__file__).parent


def example_records() -> Iterator[dict[str, Any]]:
    for log in sorted(_DATA.glob("logs/*.jsonl")):
        yield from map(json.loads, log.read_bytes().splitlines())


def write_example_history(folder: Path) -> None:
    """Copy the logs to `folder/logs`, and the planted mistakes to `folder/labels.csv`."""
    (folder / "logs").mkdir(parents=True, exist_ok=True)
    for source in (*_DATA.glob("logs/*.jsonl"), _DATA / "labels.csv"):
        shutil.copyfile(source, folder / source.relative_to(_DATA))
