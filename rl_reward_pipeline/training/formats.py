"""The export formats, by name."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import IO

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.trajectory import ScoredRun
from rl_reward_pipeline.training import art, preference, step_table, trl, verl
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
    # Types for the dataset card. Guessed from the first rows, they fail on later ones.
    columns: Mapping[str, str] | None = None


def _table(suffix: str, encoding: Encoding, columns: Mapping[str, str] | None = None) -> Format:
    rows = step_table.step_rows
    return Format(rows, suffix, encoding, for_training=False, tagged=False, columns=columns)


def _tagged(**columns: str) -> dict[str, str]:
    return columns | {"task_id": "string", "split": "string"}


_CHAT = "list of json"
_STEPWISE = _tagged(
    prompt="string",
    completions="list of string",
    labels="list of bool",
    rewards="list of float64",
    step_indexes="list of int64",
    trajectory_id="string",
)
_PAIRED = _tagged(
    prompt=_CHAT,
    chosen=_CHAT,
    rejected=_CHAT,
    tools="string",
    outcome_margin="float64",
    chosen_id="string",
    rejected_id="string",
    step_index="int64",
)
_UNPAIRED = _tagged(
    prompt=_CHAT,
    completion=_CHAT,
    label="bool",
    tools="string",
    reward="float64",
    trajectory_id="string",
    step_index="int64",
)
_STEPS = step_table.FLAT_TYPES | {"scores": "json", "flags": "list of string"}

FORMATS: dict[FormatName, Format] = {
    "jsonl": _table("jsonl", json_lines, _STEPS),
    "parquet": _table("parquet", lambda file: parquet(file, step_table.step_schema, 20_000)),
    "csv": _table("csv", lambda file: csv_table(file, step_table.COLUMNS), step_table.FLAT_TYPES),
    "trl-stepwise": Format(trl.stepwise_rows, columns=_STEPWISE),
    "trl-preference": Format(preference.pair_rows, columns=_PAIRED),
    "trl-unpaired": Format(trl.unpaired_rows, columns=_UNPAIRED),
    "art": Format(art.group_rows, tagged=False, columns={"trajectories": "list of json"}),
    "verl-sft": Format(
        verl.sft_rows, "parquet", lambda file: parquet(file, lambda _: verl.sft_schema(), 256)
    ),
}


def format_named(typed: str) -> FormatName:
    for name in FORMATS:
        if name == plain_spelling(typed):
            return name
    raise UsageError(f"There is no export format {typed!r}. Choose from {', '.join(FORMATS)}.")
