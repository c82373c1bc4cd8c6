"""Work queues for tests, in SQLite or PostgreSQL."""

import json
from datetime import datetime
from pathlib import Path

import sqlalchemy as sa

from rl_reward_pipeline.core.trajectory import Rejection
from rl_reward_pipeline.example.queue_schema import create_queue
from rl_reward_pipeline.sources.queue.reader import read_queue
from rl_reward_pipeline.sources.queue.settings import QueueSource

_SOURCES = Path(__file__).parent / "sources"
INSTRUCTIONS = _SOURCES / "instructions" / "cases"
EXPECTED = json.loads((_SOURCES / "queue" / "queue_rows.expected.json").read_text())
SHELL = "```bash\nls\n```\n"
GROWING_EDIT = "File: `/a.py`\n<<<<<<< SEARCH\nimport a\n=======\nimport a, b\n>>>>>>> REPLACE\n"
PASSED = {"type": "bash", "success": True, "stdout": "a.py", "returncode": 0}
FAILED = {"type": "bash", "success": False, "stderr": "no", "returncode": 1}


def invented_rows():
    """Twelve rows, of every status and result shape."""
    return json.loads((_SOURCES / "queue" / "queue_rows.json").read_text(encoding="utf-8"))


def row(row_id=1, status="completed", text=SHELL, entries=None, **columns):
    if entries is not None:
        columns["result"] = {"success": status == "completed", "steps_executed": entries}
    return {"id": row_id, "status": status, "instruction_content": text, **columns}


def fill(url, rows, letters=(), **settings):
    """A source for a new queue at `url`. Times may be given as text."""
    url = sa.make_url(url)
    create_queue(url, [_timed(one) for one in rows], [_timed(one) for one in letters])
    return QueueSource(url=url.render_as_string(hide_password=False), **settings)


def sqlite_queue(folder, rows, letters=(), **settings):
    return fill(f"sqlite:///{folder}/queue.db", rows, letters, **settings)


def execute(url, *statements):
    """Runs the statements, and returns the rows of the last."""
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        results = [connection.exec_driver_sql(statement) for statement in statements]
        return [tuple(found) for found in results[-1]] if results[-1].returns_rows else None


def read(source):
    """The runs by row id, and the rejections."""
    records = list(read_queue(source))
    runs = {int(one.task_id): one for one in records if not isinstance(one, Rejection)}
    return runs, [one for one in records if isinstance(one, Rejection)]


def statuses(run):
    return [step.status for step in run.steps]


def _timed(values):
    return {
        name: datetime.fromisoformat(value) if name.endswith("_at") and value else value
        for name, value in values.items()
    }
