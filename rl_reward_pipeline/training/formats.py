"""The export formats, by name."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import IO

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.trajectory import ScoredRun
from rl_reward_pipeline.training import art, step_table, trl, verl
from rl_reward_pipeline.training.encodings import WriteRow, csv_table, json_lines, parquet
from rl_reward_pipeline.training.selection import Row, Selection
from rl_reward_pipeline.training.settings import FormatName, plain_spelling

Encoding = Callable[[IO[bytes]], AbstractContextManager[WriteRow]]


@dataclass(frozen=True, slots=True)
class Format:
    rows: Callable[[Sequence[ScoredRun], Selection], Iterable[Row]]
    suffix: str = "jsonl"
    encoding: Encoding = json_lines
    for_training: bool = True  # so it is split into train and test
    tagged: bool = True  # each row gets `task_id` and `split`


def _table(suffix: str, encoding: Encoding) -> Format:
    return Format(step_table.step_rows, suffix, encoding, for_training=False, tagged=False)


FORMATS: dict[FormatName, Format] = {
    "jsonl": _table("jsonl", json_lines),
    "parquet": _table("parquet", lambda file: parquet(file, step_table.step_schema, 20_000)),
    "csv": _table("csv", lambda file: csv_table(file, step_table.COLUMNS)),
    "trl-stepwise": Format(trl.stepwise_rows),
    "trl-preference": Format(trl.preference_rows),
    "trl-unpaired": Format(trl.unpaired_rows),
    "art": Format(art.group_rows, tagged=False),
    "verl-sft": Format(
        verl.sft_rows, "parquet", lambda file: parquet(file, lambda _: verl.sft_schema(), 256)
    ),
}


def format_named(typed: str) -> FormatName:
    for name in FORMATS:
        if name == plain_spelling(typed):
            return name
    raise UsageError(f"There is no export format {typed!r}. Choose from {', '.join(FORMATS)}.")
