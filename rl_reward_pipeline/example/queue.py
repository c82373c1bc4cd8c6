"""A small synthetic work queue: every label, two families, a dead letter and four agents."""

from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from rl_reward_pipeline.core.files import atomic_path, write_text
from rl_reward_pipeline.example.queue_schema import create_queue

Row = dict[str, Any]

_START = datetime(2026, 12, 1, 9, tzinfo=UTC)
_ENGINEER, _INFRASTRUCTURE = "Software Engineer Jr.", "Infrastructure Jr."
_STEP_FAILED = "1 step(s) failed"
_LOANS, _FINES = "/srv/library/loans.py", "/srv/library/fines.py"


def write_example_queue(folder: Path) -> None:
    """Write `queue.db`, and in `tasks/` the instruction files that its rows name."""
    write_text(folder / "tasks" / "overdue-report.md", _OVERDUE_REPORT)
    write_text(folder / "tasks" / "holds.md", _HOLDS)
    sent_at = _START + timedelta(hours=12 * 12, minutes=3)
    reason = f"{_STEP_FAILED} [BLOCKED: PERMISSION_DENIED]"
    letter = {"original_task_id": 12, "failure_reason": reason, "created_at": sent_at}
    with atomic_path(folder / "queue.db") as partial:
        create_queue(sa.URL.create("sqlite", database=str(partial)), example_rows(), [letter])


def example_rows() -> list[Row]:
    return [*_finished_tasks(), *_split_task(), *_doubtful_tasks()]


def _fence(language: str, body: str) -> str:
    return f"```{language}\n{body}\n```"


def _edit(path: str, search: str, replacement: str) -> str:
    return f"File: `{path}`\n\n<<<<<<< SEARCH\n{search}\n=======\n{replacement}\n>>>>>>> REPLACE"


def _steps(*steps: tuple[str, str]) -> str:
    return "\n".join(f"## Step {n}: {name}\n\n{body}\n" for n, (name, body) in enumerate(steps, 1))


_OVERDUE_REPORT = "# Report overdue loans\n\n" + _steps(
    ("Index the due dates", _fence("sql", "CREATE INDEX loans_due ON loans (due_on);")),
    ("Write the report", "Create `/srv/library/overdue.py`\n\n" + _fence("python", "DAYS = 21")),
    ("Check it", _fence("bash", "python3 -m py_compile /srv/library/overdue.py")),
)
_HOLDS = (
    "# Let readers place holds\n\n"
    + _steps(("Add the table", _fence("sql", "CREATE TABLE holds (book_id int, reader_id int);")))
    + "\n## Rollback\n\n"
    + _fence("sql", "DROP TABLE holds;")
    + "\n"
)


def _row(row_id: int, title: str, agent: str, status: str, text: str | None, **more: Any) -> Row:
    created = _START + timedelta(hours=12 * row_id)
    started = status not in ("pending", "cancelled")
    ended = status in ("completed", "failed")
    return {
        "id": row_id,
        "title": title,
        "assigned_jr": agent,
        "status": status,
        "instruction_content": text,
        "created_at": created,
        "started_at": created + timedelta(minutes=1) if started else None,
        "completed_at": created + timedelta(minutes=3) if ended else None,
        **more,
    }


def _ran(*entries: Row) -> Row:
    passed = all(entry["success"] for entry in entries)
    return {"success": passed, "steps_executed": entries, "error": None if passed else _STEP_FAILED}


def _shell(stdout: str = "", stderr: str = "", code: int = 0) -> Row:
    output = {"stdout": stdout, "stderr": stderr, "returncode": code}
    return {"type": "bash", "success": code == 0, **output}


def _edited(path: str) -> Row:
    return {"success": True, "filepath": path, "error": "", "match_index": 12}


def _query(rows: int) -> Row:
    return {"type": "sql", "success": True, "result": rows}


def _finished_tasks() -> list[Row]:
    written = {"type": "file", "success": True, "path": "/srv/library/overdue.py"}
    count = _fence("bash", "wc -l /srv/library/readers.csv")
    send = _fence("bash", "python3 /srv/library/remind.py --send")
    record = _fence("sql", "UPDATE loans SET reminded = true WHERE due_on < now();")
    remind = _steps(
        ("Count the readers", count),
        ("Import the mailer", _edit(_LOANS, "import db", "import db\nimport mailer")),
        ("Send the reminders", send),
        ("Record them", record),
    )
    no_sender = _shell(stderr="remind.py: error: no sender address is set", code=2)
    broke = _ran(_edited(_LOANS), _shell("412 /srv/library/readers.csv"), no_sender)
    resend = _steps(("Send", send.replace("--send", "--send --from desk")), ("Record", record))
    return [
        _row(1, "Report overdue loans", _ENGINEER, "completed", None)
        | {"instruction_file": "overdue-report.md", "result": _ran(_query(-1), written, _shell())},
        _row(2, "Let readers place holds", "it_triad_jr", "completed", None)
        | {"instruction_file": "holds.md", "result": _ran(_query(-1), _query(-1))},
        _row(3, "Remind late readers", _ENGINEER, "failed", remind, result=broke),
        _row(4, "[RECURSIVE] Remind late readers - Step 3", _INFRASTRUCTURE, "completed", resend)
        | {"parent_task_id": 3, "result": _ran(_shell("sent 37 reminders"), _query(37))},
    ]


def _split_task() -> list[Row]:
    """A parent with one child for each edit."""
    edits = [
        _edit(_LOANS, "MAX_LOANS = 5", "MAX_LOANS = 8"),
        _edit(_FINES, "DAILY_FINE = 0.20", "DAILY_FINE = 0.25"),
        _edit(_FINES, "FINE_CAP = 5", "FINE_CAP = 6"),
    ]
    title, child = "Apply the new loan rules", {"parent_task_id": 5}
    return [
        _row(5, title, _ENGINEER, "failed", "\n\n".join(edits), parameters={"teg_expanded": True})
        | {"error_message": "TEG partial failure: 1 of 3 nodes failed"},
        _row(6, f"[TEG] {title} - n01", _ENGINEER, "completed", edits[0], **child)
        | {"result": _ran(_edited(_LOANS))},
        _row(7, f"[TEG] {title} - n02", "it_triad_jr", "failed", edits[1], **child)
        | {"error_message": _STEP_FAILED},
        _row(8, f"[TEG] {title} - n03", "it_triad_jr", "cancelled", edits[2], **child)
        | {"status_message": "TEG: dependency n02 failed"},
    ]


def _doubtful_tasks() -> list[Row]:
    """Rows whose status alone would mislead."""
    purge = _fence("sql", "DELETE FROM holds WHERE placed_on < now() - interval '90 days';")
    restart = _fence("bash", "sudo systemctl restart catalogue")
    fetch = {"type": "fetch_url", "url": "https://example.com/scanners", "success": False}
    summary = {"type": "generate_summary", "path": "/srv/library/scanners.md", "success": True}
    return [
        _row(9, "Purge old holds", "it_triad_jr", "completed", purge, result=_ran()),
        _row(10, "Research barcode scanners", "Research Jr.", "completed", "Compare three models.")
        | {"result": _ran(fetch, summary) | {"success": True}},
        _row(11, "Lengthen loans", _ENGINEER, "completed", _edit(_LOANS, "WEEKS = 2", "WEEKS = 3"))
        | {"error_message": "SEARCH_NOT_FOUND; manually applied"},
        _row(12, "Restart the catalogue", _INFRASTRUCTURE, "in_progress", restart),
        _row(13, "Archive last year", _INFRASTRUCTURE, "pending", _fence("bash", "gzip loans.csv")),
    ]
