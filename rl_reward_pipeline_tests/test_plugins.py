"""The manual's scorer, passed by hand and installed as another package would install it."""

import json
import os
import re
import subprocess
import sys

import pytest

from rl_reward_pipeline.api import RewardModel, RewardPipelineError, Scorer, StepScore
from rl_reward_pipeline_tests.conftest import CHECKOUT
from rl_reward_pipeline_tests.projects import history, record, write_config, write_log

PAGE = (CHECKOUT / "docs" / "extending.md").read_text(encoding="utf-8")
SCORER = re.search(r"(?s)```python\n(.*?)```", PAGE)[1]
SETTINGS = '[scorers]\ndefault = "brevity"\nenabled = ["broken"]\n[scorers.brevity]\nhalf_at = 22'
ENTRY_POINTS = """[rl_reward_pipeline.scorers]
brevity = my_scorers:Brevity
broken = no_such_module:Scorer
useless = my_scorers:BrevitySettings
"""
RUN = record("a", [("ls", "a.csv")])  # its step's action has 22 characters


def test_an_installed_scorer_is_used_and_a_broken_one_stops_nothing(tmp_path):
    info = tmp_path / "site" / "my_scorers-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: my-scorers\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    (info.parent / "my_scorers.py").write_text(SCORER)
    write_config(tmp_path, SETTINGS)
    write_log(tmp_path, [RUN])
    path = os.pathsep.join([str(info.parent), os.environ.get("PYTHONPATH", "")])
    done = subprocess.run(
        [sys.executable, "-m", "rl_reward_pipeline", "score", "logs", "--json"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
        check=True,
    )
    row = json.loads(done.stdout)
    assert (row["reward"], row["scores"]) == (0.5, {"brevity": -22})
    assert "broken (no_such_module:Scorer) failed to load" in done.stderr
    assert "useless failed to load" in done.stderr


def test_a_passed_scorer_has_settings_and_is_saved(tmp_path):
    module = {}
    exec(SCORER, module)
    config = write_config(tmp_path, "[scorers.brevity]\nhalf_at = 22")
    model = RewardModel(config, module["Brevity"]).fit(history())
    assert model.score([RUN])[0][0].reward == 0.5
    model.save(tmp_path / "model.json")
    loaded = RewardModel.load(tmp_path / "model.json", plugins=[module["Brevity"]])
    assert loaded.score([RUN]) == model.score([RUN])
    with pytest.raises(RewardPipelineError, match="needs the scorer 'brevity'"):
        RewardModel.load(tmp_path / "model.json")
    with pytest.raises(RewardPipelineError, match=r"unknown key scorers\.brevity\.halfat"):
        RewardModel(write_config(tmp_path, "[scorers.brevity]\nhalfat = 1"), module["Brevity"])


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"name": "hindsight"}, "is taken"),
        ({"version": None}, "version"),
        ({"score": lambda *_: {}}, "one score a step for 'a'"),
        ({"score": lambda *_: {"a": [StepScore(7, 7, "")]}}, "outside 0 to 1"),
    ],
)
def test_a_scorer_that_breaks_the_rules_is_named(fields, message):
    sound = {"name": "mine", "version": 1, "score": lambda *_: {"a": [StepScore(1, 1, "")]}}
    with pytest.raises(RewardPipelineError, match=f"(?i)mine.*{message}"):
        RewardModel(scorer=type("Mine", (Scorer,), sound | fields)).score([RUN])
