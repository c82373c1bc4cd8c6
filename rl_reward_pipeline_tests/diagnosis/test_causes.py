"""The step that is blamed in each kind of run, in small synthetic cases."""

from rl_reward_pipeline_tests.builders import shell_step
from rl_reward_pipeline_tests.diagnosis.runs import FIND_AUTHOR, FIND_TOWN, diagnose, failed, team
from rl_reward_pipeline_tests.scorers.hindsight.runs import say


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
