"""What a run is taken to have left behind, in small synthetic cases that invite a mistake."""

from dataclasses import replace

import pytest

from rl_reward_pipeline.core.facts.steps import facts_of, with_statuses
from rl_reward_pipeline.diagnosis.outline import outline_of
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

FIND = "Find the town where the author of Salt Harbour was born. Save notes, and use page.pdf."
READ = shell_step("cat src/range.py", "def clamp(low, high): ...")
TRY = shell_step("sed -i 's/low/print(low); low/' src/range.py", "")
MEND = shell_step("sed -i 's/high/low/' src/other.py", "")


def outline(run):
    return outline_of(run, facts_of(run))


@pytest.mark.parametrize(
    "aside",
    [
        tool("save_note", "saved", note="The author is Mira Olsted"),
        tool("update_task_list", "ok", tasks=["search", "read"]),
        tool("create_sandbox", "made"),
        tool("browser_set_viewport", "ok", width=800),
        shell_step("curl -sL https://example.org/page.pdf -o page.pdf", ""),
        shell_step("pip install pypdf", ""),
        say("```python\ndef list_towns(author):\n    return []\n```"),
    ],
)
@pytest.mark.parametrize("closing", ["She was born in Tarnvik.", "tarnvik"])
def test_research_is_traced_from_its_answer_whatever_it_does_on_the_way(aside, closing):
    run = failed(FIND_AUTHOR, aside, FIND_TOWN, say(closing), prompt=f"{FIND} Write no code.")
    found = outline(run)
    assert (found.kind, found.drafts) == ("answer", [])
    assert [(one.value.lower(), one.shown_at) for one in found.answer.sources] == [("tarnvik", 2)]


def test_a_sign_off_after_research_is_no_invented_answer():
    assert diagnose(failed(FIND_AUTHOR, FIND_TOWN, say("Done."))).kind == "wrong_result"


def test_a_change_that_was_asked_for_after_research_is_still_a_record():
    steps = FIND_AUTHOR, FIND_TOWN, tool("send_email", "sent", body="Oslo"), say("I have sent it.")
    assert outline(failed(*steps, prompt="Email me her home town.")).kind == "records"


def test_the_writing_of_a_report_does_not_clear_the_research():
    report = tool("write_file", "ok", path="report.md", content="She was born in Oslo, in 1931.")
    run = failed(*[FIND_AUTHOR, FIND_TOWN] * 2, report, prompt="Put her town in report.md.")
    assert outline(run).kind == "answer"
    assert diagnose(run).step == 4


def test_a_harness_that_asks_for_the_answer_is_no_customer():
    plan, done = say("Plan: look.", "Carry out the plan."), say("Found.", "Now sum up.")
    look = tool("look_up", "Tarnvik", name="Olsted")
    assert outline(failed(plan, look, done, say("Answer: Tarnvik"))).kind == "answer"


def test_the_answer_of_a_react_agent_is_traced():
    look = replace(say("Action: search[Olsted]", "Observation: born in Tarnvik"), status="ok")
    found = outline(failed(look, say("Thought: I know it now.\nAction: finish[Tarnvik]")))
    assert found.answer.sources == [("Tarnvik", 1, 0)]


def test_what_one_agent_sends_to_another_is_no_record():
    order = replace(tool("send_message", "ok", to="coder", text="Go on"), agent="lead")
    run = failed(order, say("There are 14 bridges.", agent="coder"), prompt="Send the count.")
    assert outline(run).kind == "team"


def test_a_program_that_reads_its_input_is_what_a_team_was_to_write():
    run = team(
        ("planner", "Sort the numbers, and take the one in the middle."),
        ("coder", "```python\nxs = sorted(map(int, input().split()))\nprint(xs[1])\n```"),
        ("reviewer", "That looks right to me."),
        prompt="Given n integers, what is their median?",
    )
    assert diagnose(run).step == 1


@pytest.mark.parametrize(
    ("command", "undone"),
    [
        ("git checkout src/range.py", True),
        ("cd /repo && git checkout HEAD -- ./src/range.py", True),
        ("git restore src", True),
        ("git reset --hard", True),
        ("git restore --staged src/range.py", False),
        ("git checkout -b range", False),
        ("git checkout src/orange.py", False),
    ],
)
def test_an_edit_that_was_put_back_is_no_suspect(command, undone):
    run = failed(READ, TRY, shell_step(command, ""), MEND, prompt="Mend the bounds.")
    assert [draft.at for draft in outline(run).drafts] == ([3] if undone else [1, 3])


def test_a_program_that_makes_its_edit_again_stays_a_suspect():
    program = shell_step("echo \"open('src/range.py', 'w').write('x')\" > apply.py", "")
    apply, undo = shell_step("python apply.py", ""), shell_step("git checkout src/range.py", "")
    for ending, suspects in (((undo, apply), [1, 5]), ((apply, undo), [5])):
        run = failed(READ, program, apply, *ending, MEND, prompt="Mend the bounds.")
        assert [draft.at for draft in outline(run).drafts] == suspects


def test_a_call_that_the_harness_never_ran_is_not_said_to_have_edited():
    refusal = "Please always provide EXACTLY ONE action in triple backticks, found 2 actions."
    refused = tool("bash", refusal, command="sed -i 's/low/high/' src/range.py")
    run = failed(*with_statuses([READ, refused, MEND]), prompt="Mend the bounds.")
    found = blame(run)
    assert (run.steps[1].status, found.diagnosis.step, found.reasons[1]) == ("failed", 2, None)


@pytest.mark.parametrize(("folder", "lost"), [("/app", True), ("/tmp", False)])
def test_the_step_after_which_an_input_is_gone_is_blamed(folder, lost):
    gone = "xxd: shop.db-wal: No such file or directory"
    run = failed(
        shell_step("cd /app && xxd shop.db-wal", "377f 0682"),
        shell_step("cd /app && sqlite3 shop.db .tables", "items"),
        shell_step(f"cd {folder} && xxd shop.db-wal", gone, failed=True),
        *(shell_step(f"echo {n} > rows_{n}.json", "") for n in range(3)),
        prompt="Recover the rows.",
    )
    told = "Step 1 ran after step 0 had read shop.db-wal, and before step 2 found it missing."
    assert (told in diagnose(run).cause) is lost


def test_an_empty_step_is_said_to_be_so_and_what_came_before_is_quoted():
    good = passed(tool("book_seat", "booked", seat="7A"))
    for steps, evidence in (((), "Book a seat."), ((FIND_TOWN,), '{"query": "Mira Olsted born"}')):
        found = diagnose(failed(*steps, say(""), prompt="Book a seat."), good)
        assert found.cause.endswith(f"Step {len(steps)} is empty.")
        assert found.evidence == evidence
