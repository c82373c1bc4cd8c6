"""Kinds of failure, honest doubt and bad input."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rl_reward_pipeline.core.diagnosis import FAILURE_KINDS
from rl_reward_pipeline.core.facts.python_code import files_written_by
from rl_reward_pipeline.core.trajectory import QueueAttempt, Step, StepScore, ToolCall
from rl_reward_pipeline.diagnosis.blame import blame_task
from rl_reward_pipeline.diagnosis.ranking import rank_kinds
from rl_reward_pipeline.diagnosis.weights import shipped_weights
from rl_reward_pipeline.model.engine import RewardEngine
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline_tests.builders import make_run, shell_step
from rl_reward_pipeline_tests.diagnosis.runs import FIND_AUTHOR, blame, diagnose, failed, passed
from rl_reward_pipeline_tests.scorers.hindsight.runs import say, tool

SCRIPT = QueueAttempt("q", 1, "failed")
LOOKS = [shell_step(f"cat part{n}.txt", f"text {n}") for n in range(8)]


def broken(error):
    return shell_step("make report", error, failed=True)


@pytest.mark.parametrize(
    ("run", "kind", "evidence"),
    [
        (
            failed(*[FIND_AUTHOR] * 3, error="step limit"),
            "loop",
            '{"query": "Salt Harbour author"}',
        ),
        (failed(*LOOKS, error="LimitsExceeded"), "cut_off", "LimitsExceeded"),
        (failed(*LOOKS, error="Rate limit reached"), "environment", "Rate limit reached"),
        (failed(*LOOKS, error="sandbox died", agent_at_fault=False), "environment", "sandbox died"),
        (failed(FIND_AUTHOR, say("I could not find it.")), "gave_up", "I could not find it."),
        (failed(broken("Error: 2"), say("It is done.")), "false_success", "It is done."),
        (failed(broken("make: invalid option")), "tool_misuse", "make: invalid option"),
        (failed(broken("Error: 3 rows differ")), "failed_step", "Error: 3 rows differ"),
        (failed(broken("Error: 1"), *LOOKS, broken("Error: 2")), "failed_step", "Error: 1"),
        (failed(broken("Error: connection reset")), "environment", "Error: connection reset"),
    ],
)
def test_the_kind_of_failure_comes_with_its_evidence(run, kind, evidence):
    assert (diagnose(run).kind, diagnose(run).evidence) == (kind, evidence)


def test_a_report_that_admits_the_failure_is_no_false_claim():
    run = failed(broken("Error: 2"), say("The copy is done, but the report failed."))
    assert diagnose(run).kind == "failed_step"


def test_where_nothing_points_the_blame_is_spread_and_the_cause_unclear():
    found = blame(failed(*LOOKS))
    assert max(found.chances) < 2 / len(LOOKS)
    assert (found.diagnosis.sure, len(found.diagnosis.candidates)) == (False, 3)
    assert "unclear" in found.diagnosis.cause
    assert found.reasons == [None] * len(LOOKS)


def test_a_failure_of_the_harness_is_not_pinned_on_a_step():
    run = failed(tool("book_seat", "booked", seat="9C"), agent_at_fault=False)
    assert not diagnose(run).sure


def test_the_step_at_which_a_script_failed_has_nearly_all_the_blame():
    skipped = replace(shell_step("make clean"), status="not_reached")
    found = blame(failed(shell_step("touch a"), broken("Error: 2"), skipped, queue_attempt=SCRIPT))
    assert found.chances[1] > 0.99
    assert found.chances[2] == 0
    assert found.diagnosis.sure


def test_a_scripts_step_that_a_check_faulted_is_the_cause():
    faulted = replace(shell_step("touch out/a"), warnings=("the file is empty",))
    found = diagnose(failed(shell_step("mkdir out"), faulted, queue_attempt=SCRIPT))
    assert found.cause == "Step 1 reported success, but a check found fault: the file is empty."


def test_a_run_with_no_steps_says_so():
    found = diagnose(failed())
    assert (found.step, found.candidates, found.sure) == (None, (), False)
    assert found.cause == "The run has no steps."


def test_a_scorer_that_places_the_blame_keeps_it():
    scores = [StepScore(0, 0.9, "fine", blame=1), StepScore(0, 0.1, "wrong file", blame=3)]
    found = blame_task((failed(*LOOKS[:2]),), shipped_weights(), "judge", {"failed": scores})
    assert found["failed"].chances == [0.25, 0.75]
    assert found["failed"].diagnosis.cause == "Of step 1, judge says: wrong file."
    assert found["failed"].diagnosis.by == "judge"


def test_steps_that_built_on_the_cause_are_not_to_be_skipped():
    def steps(source):
        commands = f"grep paid {source} > rows.csv", "mkdir logs", "sort rows.csv > out.txt"
        return [shell_step(command, "") for command in commands]

    good = [passed(*steps("orders.csv"), run_id=name) for name in "ab"]
    run = failed(*steps("old.csv"), prompt="Sort the paid orders into out.txt.")
    scored, success, _ = RewardEngine(Config()).score([run, *good])
    assert scored.diagnosis.step == 0
    assert [row.retry for row in scored.rows[1:]] == ["skip", "verify_first"]
    assert (success.rows[2].retry, success.rows[2].blame, success.diagnosis) == ("skip", None, None)


def test_kinds_are_ranked_by_number_with_the_harnesss_last():
    one = diagnose(failed(*LOOKS))
    kinds = ["environment"] * 3 + ["loop", "gave_up", "gave_up", "made_up"]
    ranked = rank_kinds([None, *(replace(one, kind=kind) for kind in kinds)])
    counts = [(kind.name, kind.runs) for kind in ranked]
    assert counts == [("gave_up", 2), ("loop", 1), ("other", 1), ("environment", 3)]


@pytest.mark.parametrize(
    ("code", "paths"),
    [
        ("open('a.txt').read()", []),
        ("p = 'src/a.py'\nopen(p, 'w').write(s)", ["src/a.py"]),
        ("open(os.path.join(root, 'a.json'), mode='wb')", ["a.json"]),
        ("Path('b.txt').write_text(s); frame.to_csv('c.csv')", ["b.txt", "c.csv"]),
        ("open(f'{name}.txt', 'w')", []),
    ],
)
def test_the_files_that_a_program_writes(code, paths):
    assert sorted(files_written_by(code)) == paths


PIECES = ["Answer: ", "1,250", " Oslo", "\n", "Error: no", '"', "\\", "İ", "塔尔", "```", "?", " "]
PIECES += ["cat > a.py", "def f(", "UPDATE t SET a = 1", "could not find", "It is done", "{"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
CALLS = st.builds(
    ToolCall,
    st.sampled_from(["bash", "sql", "book_seat", "search", "final_answer"]),
    TEXTS | TEXTS.map(lambda text: json.dumps({"command": text})),
    st.none() | TEXTS,
)
STEPS = st.builds(say, TEXTS, st.none() | TEXTS, st.sampled_from([None, "a", "b"])) | st.builds(
    Step, TEXTS, calls=st.lists(CALLS, min_size=1, max_size=2).map(tuple)
)


@given(st.lists(STEPS, min_size=1, max_size=5), st.lists(STEPS, max_size=3), TEXTS)
def test_any_failed_run_gets_chances_that_sum_to_1_and_evidence_from_itself(steps, others, prompt):
    run = failed(*steps, prompt=prompt)
    found = blame(run, make_run("other", others, task_id="task", outcome=1, prompt=prompt))
    diagnosis = found.diagnosis
    assert sum(found.chances) == pytest.approx(1)
    assert min(found.chances) > 0
    assert diagnosis.confidence == pytest.approx(max(found.chances))
    assert diagnosis.candidates[0].step == diagnosis.step
    assert diagnosis.kind in FAILURE_KINDS
    texts = [text for step in run.steps for text in (step.action, step.result, step.reply)]
    assert any(diagnosis.evidence in (text or "") for text in texts)
