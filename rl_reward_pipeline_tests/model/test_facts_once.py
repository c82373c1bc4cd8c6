from rl_reward_pipeline.core.facts import steps
from rl_reward_pipeline.model.engine import RewardEngine
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline_tests.builders import make_run, shell_step


def test_on_the_way_to_its_row_a_step_is_read_once_and_then_let_go(monkeypatch):
    read, facts = [], steps._facts
    monkeypatch.setattr(
        steps, "_facts", lambda run, index: read.append((run.id, index)) or facts(run, index)
    )
    work = [shell_step("ls", "a"), shell_step("rm a", "")]
    runs = [make_run(str(won), work, task_id="t", outcome=won) for won in (0, 1)]
    RewardEngine(Config()).score(runs)
    assert sorted(read) == [("0", 0), ("0", 1), ("1", 0), ("1", 1)]
    assert steps.facts_of(runs[0]) is not steps.facts_of(runs[0])
