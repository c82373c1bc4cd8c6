import pytest

from benchmarks.compare import verdict_rate
from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.evaluation.change import RunSummary, compare_sets
from rl_reward_pipeline.pipeline.sides import parse_selection
from rl_reward_pipeline_tests.projects import record, run_stages, write_config, write_log

READ, SLIP = ("cat a.csv", "3"), ("cat a.tsv", "cat: a.tsv: No such file or directory")


def runs(outcomes, prefix="", **fields):
    return [
        record(f"{prefix}r{n}", [READ if won else SLIP], task_id=f"t{n}", outcome=won, **fields)
        for n, won in enumerate(outcomes)
    ]


BEFORE, AFTER = [1] * 11 + [0, 1], [0] * 9 + [1, 1, 1]


def test_files_with_the_same_run_ids_are_paired_by_task(cli, tmp_path):
    a, b = write_log(tmp_path, runs(BEFORE), "a.jsonl"), write_log(tmp_path, runs(AFTER), "b.jsonl")
    change = cli("compare", a, b, "--json").json
    assert (change["tasks"], change["verdict"]) == (12, "worse")
    assert (change["success_a"], change["success_b"]) == pytest.approx((11 / 12, 3 / 12))
    assert change["interval"] == pytest.approx([-1, -0.2107], abs=1e-4)  # t(11) x 0.2072
    assert [task["task_id"] for task in change["fixed"]] == ["t11"]
    assert len(change["regressed"]) == sum(change["kinds"]["b"].values()) == 9
    assert change["only_in"] == {"a": 1, "b": 0}
    said = cli("compare", a, b, "--fail-if-worse", expect=1).stdout
    assert "B is worse than A: success went from 92% to 25%" in said
    assert "B is better" in cli("compare", b, a, "--fail-if-worse").stdout


def test_stored_runs_are_selected_by_agent_source_and_days(cli, tmp_path):
    write_config(tmp_path)
    write_log(tmp_path, runs(BEFORE, "a", agent="old, v1", finished_at="2025-12-01"), "old/a.jsonl")
    write_log(tmp_path, runs(AFTER, "b", agent="new", finished_at="2025-12-09"), "new/b.jsonl")
    run_stages(tmp_path)
    expected = cli("compare", "logs/old", "logs/new", "--json", cwd=tmp_path).json
    for sides in [
        ("agent=old, v1", "Agent=new,source=logs"),
        ("source=logs/old/", "source=logs/new/b.jsonl"),
        ("days=..2025-12-08", "day=2025-12-09"),
    ]:
        assert cli("compare", *sides, "--json", cwd=tmp_path).json == expected
    nobody = cli("compare", "agent=new", "agent=nobody", cwd=tmp_path, expect=2)
    assert "No scored run matches 'agent=nobody'" in nobody.stderr


@pytest.mark.parametrize("text", ["days=yesterday", "days=", "agent=a,agent=b", "model=a"])
def test_a_wrong_selection_is_named(text):
    with pytest.raises(UsageError, match=text):
        parse_selection(text)


@pytest.mark.parametrize(
    ("other", "message"),
    [([record("x", [READ])], "no task in common"), (runs([None]), "no run of B has an outcome")],
)
def test_with_nothing_to_pair_there_is_no_verdict(cli, tmp_path, other, message):
    a, b = write_log(tmp_path, runs([1]), "a.jsonl"), write_log(tmp_path, other, "b.jsonl")
    done = cli("compare", a, b, "--json", expect=1)
    assert done.json["verdict"] is None and message in done.stderr


def test_many_attempts_at_one_task_count_as_one_task():
    def side(won):
        return [RunSummary(str(n), "t", won, 1, None, ()) for n in range(100)]

    assert compare_sets(side(False), side(True)).verdict == "no_clear_change"


@pytest.mark.parametrize(("tasks", "attempts"), [(2, 1), (4, 1), (15, 3)])
def test_equal_agents_seldom_get_a_verdict(tasks, attempts):
    assert verdict_rate(tasks, attempts, 0) <= 0.06


def test_a_large_gain_is_found():
    assert verdict_rate(50, 3, 0.25, simulations=50) > 0.9


def test_a_verdict_that_rests_on_cheating_says_so():
    a = [RunSummary(f"r{n}", f"t{n}", False, 2, None, ["false_claim"]) for n in range(9)]
    b = [RunSummary(f"r{n}", f"t{n}", True, 2, None, ["tampered_check"]) for n in range(9)]
    assert compare_sets(a, b).summary.endswith("flagged as cheating: 0 in A and 9 in B.")
    assert "cheating" not in compare_sets(a, a).summary
