"""Programs written against format 1. `format_1.json` was recorded from it; never edit it."""

import json
from pathlib import Path
from typing import get_args

import pytest
from pydantic import BaseModel

from rl_reward_pipeline.api import ExplorationEntry, RewardPipelineError, Rewards, StepRow
from rl_reward_pipeline.example.queue import write_example_queue
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.scorers.registry import SCORER_NAMES, ScorerCatalog
from rl_reward_pipeline_tests.projects import history, write_config, write_log
from rl_reward_pipeline_tests.released.surface import surface

THEN = json.loads(Path(__file__).with_name("format_1.json").read_text())


def setting_keys(annotation, prefix=""):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield prefix + name
            yield from setting_keys(field.annotation, f"{prefix}{name}.")
    for part in get_args(annotation):
        yield from setting_keys(part, prefix)


def test_every_name_flag_asset_and_job_stays(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert set(THEN["names"]) - set(surface()) == set()


def test_every_setting_stays():
    now = set(setting_keys(Config))
    for name in (*SCORER_NAMES, "counts"):
        section = ScorerCatalog()[name].settings_class
        now |= {f"scorers.{name}", *setting_keys(section, f"scorers.{name}.")}
    assert set(THEN["config"]) - now == set()


def test_a_program_of_that_time_runs(cli, tmp_path):
    write_example_queue(tmp_path)
    write_log(tmp_path, history())
    queue = '[[sources]]\nurl = "sqlite:///queue.db"\ninstruction_root = "tasks"'
    config = write_config(tmp_path, queue)
    for command, keys in THEN["json"].items():
        printed = cli(*command.split(), "--json", cwd=tmp_path).rows[0]
        assert set(keys) - printed.keys() == set(), command
    with Rewards(str(config), scorer="hindsight") as rewards:
        rows = rewards.step_rewards(task=3)
        assert rewards.retry_advice(3) == [row.retry for row in rows]
        assert sum(rewards.agent_credit("1").values()) == pytest.approx(1)
        assert isinstance(rewards.exploration(1), ExplorationEntry)
        with pytest.raises(RewardPipelineError):
            rewards.step_rewards("nobody")
    fields = {key: getattr(rows[0], key) for key in THEN["json"]["task t0-0"]}
    assert StepRow(**fields).reward == rows[0].reward
