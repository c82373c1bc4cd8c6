"""The step that is blamed in each kind of run, in small synthetic cases."""

import csv

import pytest

from rl_reward_pipeline.api import read_runs
from rl_reward_pipeline.core.metrics import cause_figures
from rl_reward_pipeline.core.trajectory import group_tasks
from rl_reward_pipeline.diagnosis.fit import examples_of
from rl_reward_pipeline.diagnosis.weights import shipped_weights
from rl_reward_pipeline.example.history import write_example_history
from rl_reward_pipeline_tests.builders import shell_step
from rl_reward_pipeline_tests.diagnosis.runs import (
    FIND_AUTHOR,
    FIND_TOWN,
    blame,
    diagnose,
    failed,
    passed,
    team,
)
from rl_reward_pipeline_tests.scorers.hindsight.runs import say, tool


def test_an_invented_answer_is_blamed_rather_than_the_searches():
    found = diagnose(failed(FIND_AUTHOR, FIND_TOWN, say("Answer: Oslo")))
    assert (found.step, found.kind, found.evidence) == (2, "invented_fact", "Answer: Oslo")
    assert "Step 2 first wrote the “Oslo” in the answer, and no result had shown it." in found.cause


def test_a_failed_coding_run_blames_the_edit_not_the_reproduction():
    run = failed(
        shell_step("cat src/range.py", "def clamp(low, high): ..."),
        shell_step("echo 'import range' > repro.py", ""),
        shell_step("python repro.py", "Traceback: wrong bound", failed=True),
        shell_step("sed -i 's/low/high/' src/range.py", ""),
        shell_step("python repro.py", "fine"),
    )
    assert diagnose(run).step == 3


def test_among_agents_the_one_who_made_up_the_answer_is_blamed():
    run = team(
        ("lead", "Our task: how many bridges cross the river in town? Please find out."),
        ("reader", "The council's site has a list, which we should open."),
        ("counter", "The page is slow, so let's assume that there are 14 bridges."),
        ("checker", "That sounds plausible to me."),
        ("lead", "FINAL ANSWER: 14"),
    )
    found = diagnose(run)
    assert (found.step, found.kind) == (2, "invented_fact")
    assert "14 bridges" in found.evidence


def test_the_author_of_failing_code_is_blamed_not_the_agent_that_ran_it():
    run = team(
        ("planner", "Count the rows of the table."),
        ("coder", "```python\nprint(len(bridges))\n```"),
        ("terminal", "exitcode: 1 (execution failed)\nNameError: bridges"),
        ("planner", "We have to stop here."),
    )
    assert diagnose(run).step == 1


def test_an_agent_that_only_directs_is_not_the_first_suspect():
    orders = ["Open the map of the town.", "Look to the north first.", "Now look to the south."]
    reports = ["The map is now open.", "Some lie to the north.", "A few lie to the south."]
    turns = [
        turn
        for order, report in zip(orders, reports, strict=True)
        for turn in (("boss (to walker)", order), ("walker", report))
    ]
    assert diagnose(team(*turns)).step == 1


PROGRAM = "\n".join(f"total_{n} = compute_the_part({n}, 0.25)" for n in range(6))
ASKED = "Write /app/sum.py, which adds up the parts."
LOOK = shell_step("ls /app", "parts.csv")


def write(path, content=PROGRAM):
    return shell_step(f"cat > {path} <<'EOF'\n{content}\nEOF", "")


def test_the_deliverable_is_blamed_not_the_look_around_or_a_noisy_step():
    noisy = shell_step("file parts.csv", "sh: file: not found", failed=True)
    found = diagnose(failed(LOOK, noisy, write("/app/sum.py"), write("test_a.py"), prompt=ASKED))
    assert (found.step, found.sure, found.kind) == (2, True, "wrong_result")
    assert found.cause.startswith("Step 2 wrote /app/sum.py, which the request names.")
    assert found.evidence == "cat > /app/sum.py <<'EOF'"


def test_of_two_versions_the_first_writer_of_the_lines_that_were_kept_is_blamed():
    other = PROGRAM.replace("compute", "guess__")
    for first, blamed in ((PROGRAM, 0), (other, 1)):
        versions = write("sum.py", first), write("sum.py", f"{PROGRAM}\nprint(total_0)")
        assert diagnose(failed(*versions, prompt=ASKED)).step == blamed


def test_a_program_that_writes_the_requested_file_is_its_source():
    program = write("solve.py", "OUT = '/app/out.txt'\nopen(OUT, 'w').write(str(41))")
    steps = LOOK, write("explore.py"), program, shell_step("python solve.py", "")
    found = diagnose(failed(*steps, prompt="Put the total in /app/out.txt."))
    assert found.step == 2
    assert "a program that writes /app/out.txt" in found.cause


def test_a_program_in_any_language_that_mentions_the_output_is_the_likeliest():
    steps = LOOK, write("read.R", "read('parts.csv')"), write("fit.R", "save(m, 'fit.rds')"), LOOK
    assert diagnose(failed(*steps, prompt="Fit parts.csv, and save fit.rds.")).step == 2


def test_what_a_command_put_in_the_requested_file_is_traced_to_the_program_that_it_ran():
    steps = write("old.py"), write("count.py"), shell_step("python count.py > out.txt", "")
    found = diagnose(failed(*steps, prompt="Put the total in out.txt."))
    assert found.cause.startswith("Step 1 wrote count.py, which step 2 went on to use.")


def test_a_pipeline_is_walked_back_to_where_it_parted_from_the_passing_attempts():
    def pipeline(source):
        commands = f"grep paid {source} > a.csv", "cut -f2 a.csv > b.txt", "sort b.txt > out.txt"
        return [shell_step(command, "") for command in commands]

    good = [passed(*pipeline("orders.csv"), run_id=name) for name in "ab"]
    found = blame(failed(*pipeline("old.csv"), prompt="Sort the buyers into out.txt."), *good)
    assert (found.diagnosis.step, found.diagnosis.sure) == (0, True)
    assert found.reasons[1:] == [None, None]


def test_an_error_is_the_sure_cause_only_where_the_run_parts_from_a_passing_one():
    slip = shell_step("cat a.tsv", "cat: a.tsv: No such file or directory", failed=True)
    good, after = passed(LOOK, shell_step("cat a.csv", "7")), shell_step("date", "Monday")
    found = diagnose(failed(LOOK, slip, after), good)
    assert (found.step, found.sure, found.kind) == (1, True, "failed_step")
    assert not diagnose(failed(shell_step("id", "ana"), slip, after), good).sure


def test_a_mistyped_change_that_was_repaired_is_not_the_cause():
    def sql(query, result):
        return tool("sql", result, query=query)

    run = failed(
        sql("DELETE FROM ordes WHERE status = 'open' AND year < 2020", "Error: no such table"),
        sql("DELETE FROM orders WHERE status = 'open' AND year < 2020", "3 rows changed"),
    )
    assert diagnose(run).step == 1


def booking(seat):
    return tool("book_seat", "booked", seat=seat), tool("send_receipt", "sent", to="ana")


def test_the_value_that_no_passing_attempt_used_is_named():
    found = diagnose(failed(*booking("9C"), prompt="Can you book a seat?"), passed(*booking("7A")))
    assert (found.step, found.kind, found.evidence) == (0, "wrong_change", '{"seat": "9C"}')
    assert "book_seat with “9C”, a value that no passing attempt gave it" in found.cause
    assert found.fix == "Compare step 0 with the attempt passed, which passed."


def test_a_call_that_a_passing_attempt_tried_too_is_not_said_to_be_new():
    refused = tool("book_seat", "Error: taken", seat="9C")
    found = blame(failed(refused), passed(refused, *booking("7A")))
    assert "Error: taken" in found.reasons[0]
    assert "no passing attempt" not in found.reasons[0]


@pytest.mark.parametrize(
    ("closing", "kind"), [("Anything else?", "gave_up"), ("I have booked it.", "false_success")]
)
def test_a_change_that_every_passing_attempt_made_is_missed(closing, kind):
    found = diagnose(failed(FIND_TOWN, say(closing)), passed(booking("7A")[0]))
    assert (found.step, found.kind) == (1, kind)
    assert "no call of book_seat, which every passing attempt made" in found.cause


@pytest.mark.parametrize(("shown", "answer"), [("1250", "1,250"), ("1,250.00", "1250")])
def test_a_number_that_a_result_showed_is_known_in_another_spelling(shown, answer):
    found = blame(failed(tool("search", f"It has {shown} pages.", q="x"), say(f"Answer: {answer}")))
    shown_before = f"first wrote the “{answer}” in the answer, which the result of step 0 had shown"
    assert found.reasons[1].startswith(shown_before)


def test_part_of_a_longer_number_is_not_its_source():
    found = diagnose(failed(tool("search", "Code 912504.", q="x"), say("Answer: 1250")))
    assert "“1250” in the answer, and no result had shown it" in found.cause


def test_an_answer_is_traced_in_a_script_without_spaces():
    steps = (
        tool("search", "作者出生于塔尔维克市。", q="x"),
        tool("answer", "ok", a="塔尔维克"),
    )
    assert "first showed the “塔尔维克”" in blame(failed(*steps)).reasons[0]


def test_a_call_that_only_ends_the_run_is_not_its_answer():
    steps = FIND_AUTHOR, say("She was born in Oslo."), tool("terminate", "ok", status="success")
    assert "Step 1 first wrote the “Oslo”" in diagnose(failed(*steps)).cause


def test_a_setting_and_a_script_on_the_way_are_not_what_a_question_asks_for():
    steps = FIND_TOWN, tool("set_zoom", "set", level=2), write("count.py"), say("It was in Oslo.")
    assert "“Oslo” in the closing message" in blame(failed(*steps)).reasons[3]


def test_where_agents_write_code_its_first_writer_is_the_likeliest_but_not_certain():
    code = f"```python\ndef add_parts(parts):\n{PROGRAM}\n```"
    run = team(
        ("manager", "We need one function, with a test for an empty list."),
        ("architect", "A loop over the parts will do, with no library."),
        ("engineer", code),
        ("tester", "```python\ndef test_add():\n    assert add_parts([]) == 0\n```"),
        ("reviewer", f"It looks right to me.\n{code}"),
        prompt="Write a function add_parts(parts) that adds them up.",
    )
    found = diagnose(run)
    assert found.step == 2
    assert found.confidence < 0.6


def test_the_examples_planted_faults_are_found_as_often_as_is_stated(tmp_path):
    write_example_history(tmp_path)
    with (tmp_path / "labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["planted_fault"] == "1"]
    faults = {row["trajectory_id"]: {int(row["step_index"])} for row in rows}
    examples = examples_of(group_tasks(read_runs(tmp_path / "logs")), faults)
    found = cause_figures([(one.chances(shipped_weights()), one.is_cause) for one in examples])
    assert found.runs == len(faults)
    assert found.top_step > 0.8
    assert found.stated == pytest.approx(found.top_step, abs=0.1)
