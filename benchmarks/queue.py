"""How long a synthetic queue takes to ingest and score, and a 1 MB instruction to parse.

python -m benchmarks.queue [TASKS]
"""

import gc
import json
import random
import resource
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from rl_reward_pipeline.cli.main import COLLECT_EVERY
from rl_reward_pipeline.example.queue_schema import create_queue
from rl_reward_pipeline.sources.instructions.author import authors_actions
from rl_reward_pipeline.sources.instructions.executor import executors_actions

_MEGABYTE = 1_000_000
_CONFIG = 'repositories = []\n[[sources]]\nurl = "sqlite:///queue.db"\n'
_AGENTS = ("Software Engineer Jr.", "Infrastructure Jr.", "it_triad_jr")
_WORDS = ("loan", "fine", "hold", "shelf", "reader", "book", "desk", "branch", "card", "notice")


def _words(rng: random.Random, count: int) -> str:
    return " ".join(rng.choices(_WORDS, k=count))


def _task(rng: random.Random) -> tuple[str, list[dict[str, Any]]]:
    """An instruction about as long as a real one, and the results of a run in which all passes."""
    name = f"{rng.choice(_WORDS)}_{rng.randrange(1000)}"
    module = "\n".join(f'{rng.choice(_WORDS)}_{n} = "{_words(rng, 4)}"' for n in range(120))
    edit = f"<<<<<<< SEARCH\nLIMIT = 1\n=======\nLIMIT = {rng.randrange(2, 99)}\n>>>>>>> REPLACE"
    steps = [
        (f"File: `/srv/{name}_rules.py`\n\n{edit}", {"filepath": f"/srv/{name}_rules.py"}),
        (f"```sql\nALTER TABLE {name} ADD COLUMN due date;\n```", {"type": "sql", "result": -1}),
        (f"Create `/srv/{name}.py`\n\n```python\n{module}\n```", {"type": "file"}),
        (f"```bash\npython3 /srv/{name}.py\n```", {"type": "bash", "stdout": _words(rng, 20)}),
    ]
    text = f"# {_words(rng, 4)}\n\n## Context\n\n" + f"{_words(rng, 14)}.\n" * 12
    for number, (block, _) in enumerate(steps, 1):
        text += f"\n## Step {number}: {_words(rng, 3)}\n\n{_words(rng, 25)}.\n\n{block}\n"
    return text, [entry | {"success": True} for _, entry in steps]


def _row(row_id: int, rng: random.Random) -> dict[str, Any]:
    text, entries = _task(rng)
    ended = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(minutes=20 * row_id)
    row = {"id": row_id, "instruction_content": text, "assigned_jr": rng.choice(_AGENTS)}
    row |= {"started_at": ended - timedelta(minutes=2), "completed_at": ended}
    if rng.random() < 0.7:
        return row | {"status": "completed", "result": {"success": True, "steps_executed": entries}}
    row |= {"status": "failed", "error_message": "1 step(s) failed"}
    if rng.random() < 0.7:
        return row
    *passed, last = entries[: rng.randint(1, len(entries))]
    failed = last | {"success": False, "error": f"error: no {rng.choice(_WORDS)}"}
    return row | {"result": {"success": False, "steps_executed": [*passed, failed]}}


def write_queue(path: Path, tasks: int) -> None:
    rng = random.Random(0)
    create_queue(f"sqlite:///{path}", [_row(n + 1, rng) for n in range(tasks)])


def _time_parser(rng: random.Random) -> None:
    gc.set_threshold(COLLECT_EVERY)  # as in the commands
    units = {
        "tasks like the queue's": _task(rng)[0],
        "nothing but tiny steps": "### Step 1: List\n\n```bash\nls /srv\n```\n\n",
        "edits that never close": "<<<<<<< SEARCH\n",
        "fences that never close": "```markdown\n",
        "one line of labels": "File: `",
    }
    for name, unit in units.items():
        seconds = []
        for size in (_MEGABYTE, 2 * _MEGABYTE):
            text, started = unit * (size // len(unit)), time.process_time()
            authors_actions(text)
            executors_actions(text)
            seconds.append(time.process_time() - started)
        print(f"Both views of {name}: 1 MB in {seconds[0]:.2f} s, 2 MB in {seconds[1]:.2f} s")


def _time_run(folder: Path, title: str) -> None:
    command = [sys.executable, "-m", "rl_reward_pipeline", "run", "--json"]
    started, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True)
    seconds, after = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    summary = json.loads(done.stdout)
    print(
        f"{title}: {summary['trajectories']:,} tasks, {summary['steps']:,} steps, "
        f"{summary['scored']:,} tasks scored, in {seconds:.1f} s ({cpu:.1f} s of CPU)"
    )


def main(tasks: int = 10_000) -> None:
    rng = random.Random(0)
    _time_parser(rng)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_queue(folder / "queue.db", tasks)
        (folder / "rl_reward.toml").write_text(_CONFIG)
        _time_run(folder, "First run")
        _time_run(folder, "Nothing changed")
        with closing(sqlite3.connect(folder / "queue.db")) as queue, queue:
            queue.execute("UPDATE jr_work_queue SET title = 'Edited' WHERE id % 100 = 0")
        _time_run(folder, "1% of the rows changed")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
