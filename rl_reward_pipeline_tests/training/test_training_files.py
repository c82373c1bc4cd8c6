import csv
import hashlib
import json
from dataclasses import replace

import pyarrow.parquet as pq
import pytest

from rl_reward_pipeline.core.trajectory import Message, ScoredRun, Step, StepRow, ToolCall
from rl_reward_pipeline.training.files import Provenance, Target, default_targets, write_files
from rl_reward_pipeline.training.formats import FORMATS
from rl_reward_pipeline.training.settings import ExportSettings
from rl_reward_pipeline.training.step_table import COLUMNS
from rl_reward_pipeline_tests.builders import make_run, shell_step

PROVENANCE = Provenance("hindsight", "abc", "grpo", {"hindsight": {}}, {}, {})
TRAINING = [name for name, format in FORMATS.items() if format.for_training]


def scored(run_id, rewards, *, steps=None, context=None, task_id="t", outcome=1.0, **fields):
    steps = steps or [shell_step(f"{run_id} step{index}") for index in range(len(rewards))]
    run = make_run(run_id, steps, task_id=task_id, outcome=outcome, **fields)
    blank = dict.fromkeys(COLUMNS) | {"trajectory_id": run_id, "task_id": task_id, "reason": "why"}
    blank["flags"] = []
    rows = [
        StepRow(**blank | {"step_index": i, "reward": reward, "scores": {"hindsight": reward}})
        for i, reward in enumerate(rewards)
    ]
    return ScoredRun(run if context is None else replace(run, context=context), tuple(rows))


def pair(task_id="t", **fields):
    return [
        scored(f"{task_id}-won", [0.9, 0.8], task_id=task_id, **fields),
        scored(f"{task_id}-lost", [0.6, 0.1], task_id=task_id, outcome=0.0, **fields),
    ]


def read(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file) if path.suffix == ".csv" else map(json.loads, file))


@pytest.fixture
def export(tmp_path):
    def write(name, *tasks, **settings):
        path = tmp_path / f"{name}.{FORMATS[name].suffix}"
        write_files(tasks, [Target(name, path)], ExportSettings(**settings), PROVENANCE)
        return path

    return write


@pytest.mark.parametrize("name", FORMATS)
def test_each_file_lies_beside_a_manifest_that_describes_it(export, name):
    path = export(name, pair())
    manifest = json.loads(path.with_name(f"{path.name}.manifest.json").read_text())
    assert manifest["rows"] == len(read(path)) > 0
    assert manifest["sha256"] == hashlib.sha256(path.read_bytes()).hexdigest()
    made_by = [manifest[key] for key in ("scorer", "model", "advantage_variant")]
    assert (made_by, manifest["settings"]["good_at"]) == (["hindsight", "abc", "grpo"], 0.5)


@pytest.mark.parametrize("name", ["jsonl", "csv", "parquet"])
def test_an_export_that_fails_leaves_the_earlier_one(export, tmp_path, name):
    def failing():
        yield pair("other")
        raise OSError("disk")

    path = export(name, pair())
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(OSError, match="disk"):
        write_files(failing(), [Target(name, path)], ExportSettings(), PROVENANCE)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_no_family_is_on_both_sides_of_the_split(tmp_path):
    tasks = [pair(f"{n % 40}.{n}", parent_family=f"family {n % 40}") for n in range(120)]
    targets = default_targets("trl-stepwise", tmp_path)
    write_files(tasks, targets, ExportSettings(test_share=0.3), PROVENANCE)
    train, test = ({row["task_id"].split(".")[0] for row in read(t.path)} for t in targets)
    assert 4 <= len(test) <= 20
    assert (len(train | test), train & test) == (40, set())


@pytest.mark.parametrize("name", TRAINING)
def test_suspect_and_unscored_runs_never_become_labels(export, name):
    doubtful = [
        scored("doubt-1", [0.9], label="suspect"),
        scored("doubt-2", [0.1], outcome=0.0, label="excluded"),
        scored("doubt-3", [None, None]),
    ]
    rows = read(export(name, doubtful + pair()))
    assert rows and "doubt" not in json.dumps(rows)


def test_the_step_table_keeps_every_row_and_its_types(export):
    task = [scored("r", [0.25, None], label="suspect")]
    assert read(export("jsonl", task)) == read(export("parquet", task))
    assert [row["reward"] for row in read(export("csv", task))] == ["0.25", ""]
    assert str(pq.read_schema(export("parquet", task)).field("blame").type) == "double"


@pytest.mark.parametrize("name", FORMATS)
def test_an_empty_history_gives_a_file_with_no_rows(export, name):
    assert read(export(name)) == []


def test_no_character_of_a_log_ends_a_json_line(export):
    [line] = export("jsonl", [scored("a\u2028b\x85", [0.5])]).read_text().splitlines()
    assert json.loads(line)["trajectory_id"] == "a\u2028b\x85"


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "\n=1"])
def test_a_csv_cell_is_never_a_formula(export, text):
    [row] = read(export("csv", [scored(text, [-0.5])]))
    assert (row["trajectory_id"], row["reward"]) == (f"'{text}", "-0.5")


def test_cutting_a_long_run_cuts_its_labels_with_it(export):
    steps = [shell_step(f"step{index}", "line\n" * 900) for index in range(6)]
    task = [scored("r", [0.9, 0.1] * 3, steps=steps)]
    [row] = read(export("trl-stepwise", task, max_characters=800, max_result_characters=200))
    assert row["labels"] == [True, False, True]
    assert all(f"step{i}" in text for i, text in zip(range(3), row["completions"], strict=True))


def test_a_step_with_no_reward_is_shown_but_not_labelled(export):
    task = [scored("r", [0.9, None, 0.2, None])]
    [row] = read(export("trl-stepwise", task))
    assert (row["labels"], row["step_indexes"]) == ([True, False], [0, 2])
    assert "step1" in row["completions"][1] and "step3" not in str(row)
    rows = read(export("trl-unpaired", task))
    assert [(row["label"], len(row["prompt"])) for row in rows] == [(True, 1), (False, 5)]


def test_a_preference_needs_one_prompt_a_real_margin_and_a_fair_loser(export):
    won = scored("won", [0.9])
    others = [
        scored("near", [0.5], outcome=0.9),
        scored("asked-otherwise", [0.1], outcome=0.0, prompt="Another."),
        scored("no-outcome", [0.1], outcome=None),
        scored("unlucky", [0.1], outcome=0.0, agent_at_fault=False),
    ]
    assert read(export("trl-preference", [won, *others])) == []
    [row] = read(export("trl-preference", [scored("lost", [0.1], outcome=0.0), won]))
    assert (row["chosen_id"], row["rejected_id"], row["outcome_margin"]) == ("won", "lost", 1.0)
    assert row["chosen"][-1]["tool_calls"][0]["function"]["arguments"] == {"command": "won step0"}


def test_assistant_messages_of_the_prompt_are_not_trained_on(export):
    task = [scored("r", [0.9], context=(Message("user", "Hi"), Message("assistant", "Example")))]
    assert read(export("verl-sft", task)) == []
    [group] = read(export("art", task))
    entries = group["trajectories"][0]["messages_and_choices"]
    assert ["finish_reason" in entry for entry in entries] == [False, False, True, False]


def test_fine_tuning_takes_successes_whose_steps_are_good_enough(export):
    task = [*pair(), scored("sloppy", [0.9, 0.1])]
    [row] = read(export("verl-sft", task, min_step_reward=0.3))
    assert row["trajectory_id"] == "t-won"
    assert [m["role"] for m in row["messages"]] == ["user", "assistant", "user", "assistant"]


def test_the_trl_sets_load_with_datasets_and_keep_their_types(export, tmp_path):
    import datasets

    def load(path):
        return datasets.Dataset.from_json(str(path), cache_dir=str(tmp_path / "cache"))

    calls = [ToolCall("f", text, "ok") for text in ('{"n": 1}', '{"n": [2], "m": {}}', "oops")]
    steps = [*(Step(calls=(call,)) for call in calls), Step(text="Done.", reasoning="Hm.")]
    task = [scored("odd", [0.9, 0.49, None, 1.0], steps=steps), scored("b", [0.0], outcome=0.0)]

    stepwise = load(export("trl-stepwise", task))
    assert stepwise.features["labels"] == datasets.List(datasets.Value("bool"))
    assert stepwise.features["completions"] == datasets.List(datasets.Value("string"))
    assert (stepwise[0]["labels"], stepwise[0]["rewards"]) == ([True, False, True], [0.9, 0.49, 1])

    unpaired = load(export("trl-unpaired", task))
    assert unpaired.features["label"] == datasets.Value("bool")
    assert list(unpaired["label"]) == [True, False, True, False]

    path = export("trl-preference", task)
    assert list(load(path)) == read(path)
