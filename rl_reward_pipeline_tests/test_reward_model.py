"""`RewardModel`, `read_runs` and `to_frame`, as a notebook or a trainer uses them."""

import copy
import json
import multiprocessing
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import pytest

from rl_reward_pipeline.api import RewardModel, RewardPipelineError, Rewards, read_runs, to_frame
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline_tests.projects import (
    history,
    record,
    run_stages,
    stored_rows,
    write_config,
    write_log,
)

RUNS = list(history())[::-1]  # not in the order of their ids


@pytest.fixture(scope="module")
def fitted():
    return RewardModel().fit(RUNS)


@pytest.fixture
def saved(fitted, tmp_path):
    fitted.save(tmp_path / "model.json")
    return tmp_path / "model.json"


def flat(rows):
    return [row for run in rows for row in run]


def test_every_way_in_gives_the_same_rows(fitted, saved, cli, tmp_path):
    rows, log = fitted.score(RUNS), write_log(tmp_path, RUNS)
    assert [run[0].trajectory_id for run in rows] == [run["id"] for run in RUNS]
    assert rows != RewardModel().score(RUNS)
    assert RewardModel.load(saved).score(read_runs(log)) == rows
    assert fitted.score(log.parent) == rows
    as_json = json.loads(json.dumps([asdict(row) for row in flat(rows)]))
    assert cli("score", log, "--json").rows == as_json
    config = write_config(tmp_path)
    run_stages(tmp_path)
    assert stored_rows(tmp_path) == flat(rows[::-1])
    with Rewards(config) as rewards:
        stored = rewards.model
    assert stored.score(RUNS) == rows


def test_settings_come_only_from_a_named_file_and_are_saved(tmp_path, monkeypatch):
    rules = '[scorers]\ndefault = "process"\n[scorers.process]\nerror_penalty = 2'
    config = write_config(tmp_path, rules)
    monkeypatch.chdir(tmp_path)
    slip = [record("a", [("cat x", "cat: x: No such file or directory")])]
    assert RewardModel(scorer="process").score(slip)[0][0].reward == 1 / 8
    RewardModel(config).save("model.json")
    config.unlink()
    assert RewardModel.load("model.json").score(slip)[0][0].reward == 1 / 64


def test_a_live_model_goes_to_a_spawned_worker(fitted):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(fitted.score, RUNS).result() == fitted.score(RUNS)


def test_scoring_one_run_loads_nothing_heavy():
    code = (
        "import sys; from rl_reward_pipeline.api import RewardModel\n"
        f"assert RewardModel().score([{RUNS[0]!r}])[0][0].reward\nprint(*sys.modules)"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"dagster", "torch", "sqlalchemy", "sklearn", "openai", "pandas"}


def test_records_are_neither_changed_nor_merged(fitted):
    twins = [RUNS[0], RUNS[0], RUNS[0] | {"id": RUNS[0]["id"] + "~2"}]
    twins += [{"messages": RUNS[0]["messages"]}] * 2
    before = copy.deepcopy(twins)
    rows = fitted.score(iter(twins))
    assert len({run[0].trajectory_id for run in rows}) == len(twins)
    assert twins == before


def test_runs_without_a_task_are_one_group_for_advantages():
    won, lost = (
        record(name, [(f"echo {name}", name)], outcome=n) for name, n in [("a", 1), ("b", 0)]
    )
    assert RewardModel().advantages([won, lost]) == [[0.0], [0.0]]
    for run in (won, lost):
        del run["task_id"]
    [better], [worse] = RewardModel().advantages([won, lost])
    assert better > 0 > worse


def test_nothing_gives_nothing():
    model = RewardModel().fit([], labels=[])
    assert model.score([]) == model.advantages([]) == read_runs([]) == []
    assert model.score([{"outcome": 1, "messages": [{"role": "user", "content": "Hi"}]}]) == [[]]
    assert to_frame([]).empty and "reward" in to_frame([])


def test_the_frame_has_a_line_for_each_step(fitted):
    rows = fitted.score(RUNS)
    frame = to_frame(rows)
    assert list(frame) == list(asdict(rows[0][0]))
    assert frame.reward.tolist() == [row.reward for row in flat(rows)]
    assert to_frame(rows[-1]).blame.dtype == float  # a success, so every value is missing


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        ([RUNS[0], "text"], r"runs\[1\].*not a dict"),
        ([RUNS[0], None], r"runs\[1\].*not a dict"),
        ([{"id": "lonely", "outcome": 1}], r"runs\[0\] \(id lonely\).*messages"),
        ([{"messages": [{"content": "who?"}]}], r"runs\[0\].*role"),
        (RUNS[0], "a list of runs"),
        (None, "a list of runs"),
        ("no/such/logs", "no/such/logs does not exist"),
    ],
)
def test_bad_runs_are_named(runs, message):
    for call in (read_runs, RewardModel().score, RewardModel().fit, RewardModel().advantages):
        with pytest.raises(RewardPipelineError, match=message):
            call(runs)


def test_a_bad_line_of_a_file_is_a_warning(tmp_path, caplog):
    assert len(read_runs(write_log(tmp_path, [RUNS[0], {"id": "x"}]))) == 1
    assert "runs.jsonl:2" in caplog.text


def test_labels_that_cannot_be_used_are_named(caplog):
    RewardModel().fit(RUNS, [{"trajectory_id": "gone", "step_index": 0, "label": "bad"}])
    assert "no run 'gone'" in caplog.text
    with pytest.raises(RewardPipelineError, match=r"labels\[0\]"):
        RewardModel().fit(RUNS, [{"label": "bad"}])


def edited(text, change, *, signed=True):
    file = json.loads(text)
    change(file["content"])
    return json.dumps(file | ({"checksum": digest(file["content"])} if signed else {}))


def with_a_key_variable(content):
    judge = {"base_url": "http://127.0.0.1:1/v1", "model": "m", "api_key_env": "HOME"}
    content["settings"]["scorers"] |= {"default": "judge", "judge": judge}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[]", "no saved model"),
        (lambda text: edited(text, lambda c: c["models"].clear(), signed=False), "checksum"),
        (lambda text: '{"reward_model_format": 99, "release": "9.1"}', "newer release, 9.1"),
        (lambda text: edited(text, lambda c: c["scorer_versions"].update(process=99)), "newer"),
        (lambda text: edited(text, lambda c: c.update(chosen="theirs")), "no scorer 'theirs'"),
        (lambda text: edited(text, with_a_key_variable), "api_key_env"),
    ],
)
def test_a_damaged_or_newer_model_is_refused_by_name(saved, spoil, message):
    assert json.loads(saved.read_text())["release"] == version("rl-reward-pipeline")
    saved.write_text(spoil(saved.read_text()))
    with pytest.raises(RewardPipelineError, match=f"model.json.*{message}"):
        RewardModel.load(saved)


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(RewardPipelineError, match=r"nowhere\.json"):
        RewardModel.load(tmp_path / "nowhere.json")


def test_paths_may_be_a_list_of_strings_and_a_data_frame_gets_a_hint(tmp_path):
    log = tmp_path / "log.jsonl"
    log.write_text('{"id": "a", "messages": []}')
    assert [run.id for run in read_runs([str(log)])] == ["a"]
    with pytest.raises(RewardPipelineError, match="to_dict"):
        read_runs(to_frame([]))


def test_a_model_that_an_earlier_release_saved_still_scores():
    """Never edit that file."""
    model = RewardModel.load(Path(__file__).parent / "released" / "saved_model_1.json")
    assert all(row.novelty is not None for row in flat(model.score(RUNS)))  # the prior has none
    assert model.choose(RUNS[:3]) in range(3)
