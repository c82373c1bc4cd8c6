"""Any envelope may hold any dialect."""

import copy
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.sources.logs import read_dicts
from rl_reward_pipeline_tests.sources.formats.more_examples import (
    ANSWER,
    DIALECTS,
    ENVELOPES,
    MORE_EXAMPLES,
    TASK,
)
from rl_reward_pipeline_tests.sources.formats.test_every_format import (
    ODD_VALUES,
    assert_storable,
    places_in,
)
from rl_reward_pipeline_tests.sources.log_builders import only_run, read, runs_in, write_lines


def assert_is_the_example(run):
    first, last = run.steps
    assert (run.prompt, first.kind, first.status, len(first.calls)) == (TASK, "bash", "failed", 1)
    assert "cannot access" in first.calls[0].result
    assert (last.text, last.calls, first.replies) == (ANSWER, (), ())
    assert "hunter2Xq" not in repr(run)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_envelope_holds_the_dialect(tmp_path, dialect):
    for name, envelope in ENVELOPES.items():
        run = only_run(
            tmp_path, *map(json.dumps, envelope(DIALECTS[dialect])), name=f"{name}.jsonl"
        )
        assert_is_the_example(run)


@pytest.mark.parametrize("name", MORE_EXAMPLES)
def test_the_format_is_read_as_lines_as_an_array_and_within_a_record(tmp_path, name):
    format_name, records = MORE_EXAMPLES[name]
    run = only_run(tmp_path, *records)
    assert run.format == format_name
    assert_is_the_example(run)
    assert only_run(tmp_path, records).steps == run.steps
    assert only_run(tmp_path, {"exported": records}).steps == run.steps


@pytest.mark.parametrize("dialect", ["openai", "gemini", "sharegpt", "langchain, serialized"])
def test_rows_of_parquet_are_records(tmp_path, dialect):
    messages = DIALECTS[dialect]
    rows = [{"messages": json.dumps(messages) if "," in dialect else messages, "resolved": True}]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "rows.parquet")
    (run,) = runs_in(tmp_path)
    assert_is_the_example(run)
    assert run.outcome == 1


def fuzzed(records, chance):
    records = json.loads(json.dumps(records))
    for _ in range(chance.randint(1, 3)):
        holder, key = chance.choice(list(places_in(records)))
        if isinstance(holder, dict) and chance.random() < 0.2:
            del holder[key]
        else:
            holder[key] = copy.deepcopy(chance.choice(ODD_VALUES))
    return records


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_fuzzed_dialect_gives_runs_or_rejections(dialect, rounds=100):
    chance = random.Random(dialect)
    envelopes = list(ENVELOPES.values())
    records = [
        {"exported": fuzzed(chance.choice(envelopes)(DIALECTS[dialect]), chance)}
        for _ in range(rounds)
    ]
    items = list(read_dicts(records))
    assert len(items) >= rounds
    assert any(isinstance(item, Trajectory) for item in items)
    assert_storable(items)


@pytest.mark.parametrize("name", MORE_EXAMPLES)
def test_a_fuzzed_format_gives_runs_or_rejections(tmp_path, name, rounds=60):
    chance = random.Random(name)
    for _ in range(rounds):
        lines = map(json.dumps, fuzzed(MORE_EXAMPLES[name][1], chance))
        runs, rejections = read(write_lines(tmp_path / "log.jsonl", *lines))
        assert_storable([*runs, *rejections])
        assert runs or rejections
