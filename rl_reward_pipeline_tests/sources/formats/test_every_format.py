import copy
import gzip
import json
import random

import pytest

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline_tests.sources.formats.examples import EXAMPLES
from rl_reward_pipeline_tests.sources.log_builders import only_run, read, runs_in, write_lines

every_format = pytest.mark.parametrize("name", EXAMPLES)
ODD_VALUES = [
    None,
    True,
    -1,
    10**30,
    1e308,
    float("nan"),
    "",
    "x",
    "\x00\ud800",
    [],
    {},
    [[]],
    [{}],
]
ODD_VALUES += [[None], ["x"], {"type": {}}, {"role": "user"}, [{"type": "text"}], "[{}]", "²"]


@every_format
def test_the_format_is_recognised_by_content_and_read(tmp_path, name):
    run = only_run(tmp_path, *EXAMPLES[name], name="log.txt")
    first, last = run.steps
    assert (run.format, run.prompt) == (name, "Count the rows.")
    assert (first.kind, first.target, first.status) == ("bash", "bash", "failed")
    assert "cannot access" in first.result
    assert last.text == "There are 3."
    assert "hunter2Xq" not in repr(run)


@every_format
def test_gzip_and_indented_windows_files_give_the_same_run(tmp_path, name):
    clean = only_run(tmp_path, *EXAMPLES[name], name="log.json")
    path = tmp_path / "log.json"
    indented = json.dumps(EXAMPLES[name], indent=2).replace("\n", "\r\n").encode("utf-8-sig")
    for data in (gzip.compress(path.read_bytes()), indented):
        path.write_bytes(data)
        assert runs_in(path) == [clean]


def test_a_folder_may_mix_formats(tmp_path):
    for name, records in EXAMPLES.items():
        write_lines(tmp_path / f"{name}.json", *records)
    runs = runs_in(tmp_path)
    assert sorted(run.format for run in runs) == sorted(EXAMPLES)
    assert len({run.task_id for run in runs}) == len(EXAMPLES)


def places_in(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places_in(value[key])


def assert_storable(items):
    for item in items:
        digest(item)  # refuses a lone surrogate
        assert "\\x00" not in repr(item).replace("\\\\x00", "")


@every_format
def test_fuzzed_values_give_runs_or_rejections(tmp_path, name):
    chance = random.Random(name)
    for _ in range(200):
        records = json.loads(json.dumps(EXAMPLES[name]))
        for _ in range(chance.randint(1, 3)):
            holder, key = chance.choice(list(places_in(records)))
            holder[key] = copy.deepcopy(chance.choice(ODD_VALUES))
        runs, rejections = read(write_lines(tmp_path / "log.jsonl", *map(json.dumps, records)))
        assert runs or rejections
        assert_storable([*runs, *rejections])


@every_format
def test_fuzzed_bytes_give_runs_or_rejections(tmp_path, name):
    chance = random.Random(name)
    whole = json.dumps(EXAMPLES[name], indent=1).encode()
    for _ in range(60):
        data = bytearray(chance.choice([whole, gzip.compress(whole, mtime=0)]))
        start = chance.randrange(len(data))
        data[start : start + chance.choice([1, 9, 9999])] = chance.randbytes(chance.randint(1, 3))
        (tmp_path / "log.json").write_bytes(data)
        runs, rejections = read(tmp_path / "log.json")
        assert runs or rejections
        assert_storable([*runs, *rejections])
