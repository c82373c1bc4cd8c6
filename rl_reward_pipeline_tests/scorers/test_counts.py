import pytest

from rl_reward_pipeline.core.hashing import fold_of
from rl_reward_pipeline.core.trajectory import Step, ToolCall, group_tasks
from rl_reward_pipeline.scorers.base import ScorerModel, ScorerServices
from rl_reward_pipeline.scorers.counts import CountsScorer, CountsSettings
from rl_reward_pipeline.scorers.kinds import step_kind
from rl_reward_pipeline_tests.builders import make_run, shell_step

SCORER = CountsScorer(CountsSettings(), ScorerServices())
HISTORY = [make_run(f"old{n}", [shell_step("ls -l")], outcome=1.0) for n in range(30)]


def scores_of(run, history):
    return SCORER.score([(run,)], SCORER.train(group_tasks(history)))[run.id]


def test_novelty_counts_only_tasks_outside_the_fold():
    run = HISTORY[0]
    others = sum(fold_of(old.id) != fold_of(run.id) for old in HISTORY)
    assert scores_of(run, HISTORY)[0].scaled == pytest.approx((1 + others) ** -0.5)


def test_a_new_kind_is_novel_until_it_recurs():
    def edit(run_id, **fields):
        return make_run(run_id, [Step("x", kind="file_write", target="a.rs")], **fields)

    assert scores_of(edit("new"), HISTORY)[0].scaled == 1.0
    cancelled = [edit(f"edit{n}", label="excluded") for n in range(20)]
    assert scores_of(edit("new"), HISTORY + cancelled)[0].scaled == 1.0
    recurred = [edit(f"edit{n}") for n in range(20)]
    assert scores_of(edit("new"), HISTORY + recurred)[0].scaled < 0.3


def test_no_history_is_null_with_a_reason():
    run = HISTORY[0]
    for score in (*scores_of(run, [run]), *SCORER.score([(run,)], ScorerModel())[run.id]):
        assert score.value is None
        assert "no history" in score.reason


def test_the_model_ignores_order_and_holds_no_log_text():
    tasks = group_tasks([*HISTORY, make_run("x", [shell_step("privatetool go")])])
    assert SCORER.train(tasks).data == SCORER.train(tasks[::-1]).data != SCORER.train([]).data
    assert b"privatetool" not in SCORER.train(tasks).data


@pytest.mark.parametrize(
    ("step", "kind"),
    [
        (shell_step("git status"), "bash git"),
        (Step(calls=(ToolCall("sql", "SELECT 1"),), kind="sql"), "sql select"),
        (Step(calls=(ToolCall("search", "{}"),), kind="tool_call"), "tool_call search"),
        (Step("x", kind="search_replace", target="lib/a.PY"), "search_replace .py"),
        (Step("Hello"), "message"),
    ],
)
def test_step_kinds(step, kind):
    assert step_kind(step) == kind
