import pytest

from rl_reward_pipeline_tests.queues import (
    EXPECTED,
    FAILED,
    GROWING_EDIT,
    INSTRUCTIONS,
    PASSED,
    SHELL,
    invented_rows,
    read,
    row,
    sqlite_queue,
    statuses,
)

EDITED = {"success": True, "filepath": "/a.py", "error": ""}


@pytest.fixture(scope="module")
def invented(tmp_path_factory):
    folder = tmp_path_factory.mktemp("queue")
    return read(sqlite_queue(folder, invented_rows(), instruction_root=INSTRUCTIONS))


@pytest.fixture
def run_of(tmp_path):
    return lambda *rows, **more: read(sqlite_queue(tmp_path, rows, **more))[0][1]


def test_the_invented_rows_get_their_labels(invented):
    runs, rejected = invented
    assert {n: run.label for n, run in runs.items()} == {e["id"]: e["label"] for e in EXPECTED}
    assert [one.line for one in rejected] == [9007]
    assert all(run.label_reason for run in runs.values())


def test_only_success_and_failure_have_an_outcome(invented):
    outcomes = {n: run.outcome for n, run in invented[0].items() if run.outcome is not None}
    assert outcomes == {9001: 1.0, 9004: 1.0, 9006: 0.0, 9009: 0.0}


def test_results_attach_in_run_order(invented):
    runs, _ = invented
    kinds = [step.kind for step in runs[9001].steps]
    assert kinds == ["search_replace", "sql", "file_write", "bash"]
    assert statuses(runs[9001]) == ["ok"] * 4
    assert statuses(runs[9006]) == ["ok", "ok", "failed", "not_reached"]
    assert runs[9006].steps[2].result == "order.py: supplier list is empty\nexit code 2"
    assert statuses(runs[9002]) == ["not_reached"] * 3
    assert statuses(runs[9009]) == ["failed"]


def test_work_done_elsewhere_has_no_written_steps(invented):
    runs, _ = invented
    assert [runs[n].steps for n in (9004, 9005, 9008)] == [(), (), ()]
    targets = [step.target for step in runs[9003].steps]
    assert targets == ["fetch_url", "research_topic", "generate_summary"]


def test_children_join_their_parents_family(invented):
    families = {n: run.family_id for n, run in invented[0].items() if run.family_id != str(n)}
    assert families == {9007: "9006", 9009: "9008", 9010: "9008", 9011: "9008"}


def test_families_span_generations_and_survive_cycles(tmp_path):
    parents = {2: 1, 3: 2, 4: 6, 5: 6, 6: 5, 7: 99}
    rows = [row(n, parent_task_id=parents.get(n)) for n in range(1, 8)]
    runs, _ = read(sqlite_queue(tmp_path, [*rows, row(8, parameters={"original_task_id": 3})]))
    assert [int(run.family_id) for run in runs.values()] == [1, 1, 1, 5, 5, 5, 99, 1]


@pytest.mark.parametrize(
    ("sent_at", "label"),
    [(None, "failure"), ("2030-01-03", "failure"), ("2030-01-01T12:00", "unfinished")],
)
def test_a_dead_letter_fails_the_attempt_that_it_is_from(run_of, sent_at, label):
    running = row(status="in_progress", created_at="2030-01-01", started_at="2030-01-02")
    letter = {"original_task_id": 1, "failure_reason": "1 step(s) failed", "created_at": sent_at}
    assert run_of(running, letters=[letter]).label == label


@pytest.mark.parametrize(
    ("completed", "label"),
    [
        (row(), "suspect"),
        (row(entries=[FAILED]), "suspect"),
        (row(result={"success": False, "steps_executed": [PASSED]}), "suspect"),
        (row(result={"success": True, "execution_mode": "dual-model"}), "suspect"),
        (row(result={"success": True, "executed_by": "daemon"}), "success"),
        (row(entries=[{"success": True, "skipped": True, "checkpoint_hit": True}]), "success"),
        (row(entries=[{"type": "fetch_url", "success": s} for s in (False, True)]), "success"),
        (row(status=" Completed", result={"steps_executed": [PASSED]}), "success"),
        (row(entries=[PASSED], status_message="Fixed by hand"), "excluded"),
    ],
)
def test_a_completion_needs_evidence(run_of, completed, label):
    assert run_of(completed).label == label


@pytest.mark.parametrize(("child", "label"), [("completed", "success"), ("failed", "suspect")])
def test_a_parents_evidence_is_its_children(run_of, child, label):
    assert run_of(row(), row(2, child, parent_task_id=1)).label == label


def test_a_listed_task_is_excluded(run_of):
    run = run_of(row(entries=[PASSED]), exclude_ids=[1])
    assert (run.label, run.outcome) == ("excluded", None)


@pytest.mark.parametrize(
    ("error", "status", "at_fault"),
    [
        ("1 step(s) failed", "unknown", True),
        ("1 step(s) failed [BLOCKED: MISSING_CREDENTIALS]", "unknown", False),
        ("No executable steps found", "not_reached", False),
        ("Pre-flight gate: file shrank", "ok", True),
        ("Claim verifier: no file evidence", "ok", False),
        ("Worker error: out of memory", "unknown", False),
    ],
)
def test_what_a_failures_one_line_shows(run_of, error, status, at_fault):
    run = run_of(row(status="failed", text=SHELL * 2, error_message=error))
    assert (statuses(run), run.agent_at_fault, run.error) == ([status] * 2, at_fault, error)
    assert ("not the agent's fault" in run.label_reason) != at_fault


def test_a_result_left_from_an_earlier_attempt_is_ignored(run_of):
    leftover = {"success": True, "steps_executed": [PASSED, PASSED]}
    assert (
        statuses(run_of(row(status="failed", text=SHELL * 2, result=leftover))) == ["unknown"] * 2
    )


@pytest.mark.parametrize(
    "entries", [[PASSED, EDITED], [EDITED | {"filepath": "/b.py"}], [EDITED, PASSED, PASSED]]
)
def test_results_that_do_not_line_up_leave_every_status_unknown(run_of, entries):
    run = run_of(row(text=SHELL + GROWING_EDIT, entries=entries))
    assert statuses(run) == ["unknown"] * 2
    assert run.findings[-1].startswith("Not lined up")


def test_an_old_row_may_have_run_in_document_order(run_of):
    old = row(text=SHELL + GROWING_EDIT, entries=[PASSED, EDITED], started_at="2026-01-30")
    run = run_of(old)
    assert [(s.kind, s.status) for s in run.steps] == [("bash", "ok"), ("search_replace", "ok")]


def test_a_relative_path_matches_the_executors_absolute_one(run_of):
    text = GROWING_EDIT.replace("/a.py", "lib/a.py")
    assert statuses(run_of(row(text=text, entries=[EDITED | {"filepath": "/x/lib/a.py"}]))) == [
        "ok"
    ]


def test_a_completion_that_reports_too_few_steps_is_a_finding(run_of):
    run = run_of(row(text=SHELL * 2, entries=[PASSED]))
    assert statuses(run) == ["ok", "unknown"]
    assert run.findings == ("No result: the row reports 1 of 2 steps.",)


def test_a_refused_step_is_matched_by_its_echo(run_of):
    refused = {"success": False, "error": "Forbidden", "step": {"type": "bash", "command": "ls"}}
    run = run_of(row(status="failed", text=SHELL * 2, entries=[refused]))
    assert statuses(run) == ["failed", "not_reached"]
