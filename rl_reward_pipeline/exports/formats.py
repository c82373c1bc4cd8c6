"""The export formats, by name."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import IO

from rl_reward_pipeline.config.exports import FormatName
from rl_reward_pipeline.exports import art, step_table, trl, verl
from rl_reward_pipeline.exports.encodings import WriteRow, csv_table, json_lines, parquet
from rl_reward_pipeline.exports.selection import Row, Selection
from rl_reward_pipeline.trajectory import ScoredRun

Encoding = Callable[[IO[bytes], Sequence[str]], AbstractContextManager[WriteRow]]
"""Given a file and the scorers' names, it opens a way to write rows."""


@dataclass(frozen=True, slots=True)
class Format:
    rows: Callable[[Sequence[ScoredRun], Selection], Iterable[Row]]
    suffix: str = "jsonl"
    encoding: Encoding = lambda file, scorers: json_lines(file)
    for_training: bool = True  # so it is split into train and test
    tagged: bool = True  # each row gets `task_id` and `split`


def _table(suffix: str, encoding: Encoding) -> Format:
    return Format(step_table.step_rows, suffix, encoding, for_training=False, tagged=False)


FORMATS: dict[FormatName, Format] = {
    "jsonl": _table("jsonl", lambda file, _: json_lines(file)),
    "parquet": _table(
        "parquet", lambda file, scorers: parquet(file, step_table.step_schema(scorers), 20_000)
    ),
    "csv": _table("csv", lambda file, _: csv_table(file, step_table.COLUMNS)),
    "trl-stepwise": Format(trl.stepwise_rows),
    "trl-preference": Format(trl.preference_rows),
    "trl-unpaired": Format(trl.unpaired_rows),
    "art": Format(art.group_rows, tagged=False),
    "verl-sft": Format(
        verl.sft_rows, "parquet", lambda file, _: parquet(file, verl.sft_schema(), 256)
    ),
}
