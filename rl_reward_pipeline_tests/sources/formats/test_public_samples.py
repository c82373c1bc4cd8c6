import json
import shutil

import pytest

from rl_reward_pipeline_tests.sources.log_builders import read, runs_in, statuses

# For each file's first run: its steps' statuses, and its outcome.
FIRST_RUNS = {
    "anthropic/sdk_tool_error.json": ("fu", None),
    "anthropic/sdk_weather.json": ("ou", None),
    "anthropic/stream_prove-plus-comm__YDACMLN.jsonl": ("uooufffoffffu", None),
    "art_derived/tau_groups_41_44.jsonl": ("uouuou", 0),
    "atif/continued": ("ooooooo", None),
    "atif/count-dataset-tokens__RWDmuaA": ("foooffoou", 0),
    "atif/prove-plus-comm__YDACMLN/agent/trajectory.json": ("ooufffoffffuu", 1),
    "atif/openhands.trajectory.json": ("ou", None),
    "inspect/log_message_deduplication.eval": ("ooooou", 0),
    "inspect/log_read_sample.json": ("u", 1),
    "inspect/log_tool_call_error.json": ("", None),
    "mini_swe_agent/local.traj.json": ("oo", None),
    "mini_swe_agent/pvlib__pvlib-python-1154.traj.json": ("", None),
    "openai_chat/docent_tb_airline.json": ("uoououooooouufoouuou", 0),
    "otel/any_agent_openai.json": ("oou", None),
    "otel/openai_agents_genai_live_spans.json": ("oouooouu", None),
    "otel/pydantic_ai_live_spans.json": ("ou", None),
    "otel/tempo_batches.json": ("ou", None),
    "swe_agent/function_calling_simple.traj": ("ooooo", None),
    "swe_agent/marshmallow-code__marshmallow-1867.traj": ("oooooofoooo", None),
    "swe_agent/pydicom__pydicom-1458.traj": ("oofoofffoooo", None),
}


@pytest.mark.parametrize("name", FIRST_RUNS)
def test_steps_tool_errors_and_outcome(shared, name):
    run = runs_in(shared / "samples" / name)[0]
    assert (statuses(run), run.outcome) == FIRST_RUNS[name]


def test_all_samples_are_read_as_one_folder(shared, tmp_path):
    ignore = shutil.ignore_patterns("more")
    runs, rejections = read(shutil.copytree(shared / "samples", tmp_path / "logs", ignore=ignore))
    assert rejections == []
    assert len({run.id for run in runs}) == len(runs) > 70


def test_each_nemo_gym_rollout_has_its_stated_reward(shared):
    for path in (shared / "samples/nemo_gym").iterdir():
        rewards = [json.loads(line)["reward"] for line in path.read_text().splitlines()]
        assert [run.outcome for run in runs_in(path) if run.steps] == rewards


def test_return_codes_are_mini_swe_agents_tool_errors(shared):
    path = shared / "samples/mini_swe_agent/sqlfluff__sqlfluff-2419.traj.json"
    results = [one for one in json.loads(path.read_text())["messages"] if one["role"] == "tool"]
    expected = "".join("f" if one["extra"]["returncode"] else "o" for one in results)
    assert statuses(runs_in(path)[0]) == f"{expected}u"


def test_tau_bench_airline(shared):
    runs = runs_in(shared / "data/tau-bench/historical_trajectories/gpt-4o-airline.json")
    steps = [step for run in runs for step in run.steps]
    assert (len(runs), len({run.task_id for run in runs}), len(steps)) == (200, 50, 2454)
    assert {call.result is not None for step in steps for call in step.calls} == {True}
    assert "gt_data_hash" not in repr(runs)
