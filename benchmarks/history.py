"""A large history, made of copies of a public set of runs.

Each copy has its own ids and tasks, and its own spelling of the words and numbers that few tasks
use. So, as in real logs, the vocabulary repeats and the particulars do not.
"""

import gzip
import json
import random
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import count, islice
from pathlib import Path

from benchmarks.datasets import DATA_SETS, Record, found_in

_RUNS_PER_FILE = 500
_FEW_TASKS = 0.05
# The first two branches step over the escapes of JSON, in which a call's arguments are written.
_WORD = re.compile(r"\\u[0-9a-fA-F]{4}|\\.|[A-Za-z]{4,}|[0-9]{3,}")
_ALIKE = ("aeiou", "bcdfghjklmnpqrstvwxyz", "123456789")


def load_set(data: Path, name: str) -> list[Record]:
    """One of `DATA_SETS`, or the native records of `labelled/NAME.jsonl.gz`."""
    if name in DATA_SETS:
        return DATA_SETS[name](data).records
    with gzip.open(found_in(data, f"labelled/{name}.jsonl.gz")[0]) as lines:
        return [{"task_id": record["id"]} | record for record in map(json.loads, lines)]


class History:
    def __init__(self, records: Sequence[Record]) -> None:
        by_task: dict[str, list[Record]] = defaultdict(list)
        for record in records:
            by_task[record["task_id"]].append(record)
        tasks = list(by_task.values())
        random.Random(0).shuffle(tasks)  # so that a part of a copy is like the whole
        self._records = [record for task in tasks for record in task]
        uses = Counter(word for task in tasks for word in _words(task))
        few = max(1, _FEW_TASKS * len(tasks))
        self._rare = {word for word, n in uses.items() if n <= few and not word.startswith("\\")}

    def runs(self, prefix: str, steps: int, days: int) -> Iterator[Record]:
        """At least `steps` steps in all. A task's attempts fall on different days."""
        now, numbers = datetime.now(UTC), count()
        for copy in (f"{prefix}{number}" for number in count()):
            respell = self._respelling(copy)
            for record in self._records:
                yield record | {
                    "id": f"{copy}:{record['id']}",
                    "task_id": f"{copy}:{record['task_id']}",
                    "finished_at": (now - timedelta(next(numbers) % days)).isoformat(),
                    "messages": [_rewritten(message, respell) for message in record["messages"]],
                }
                steps -= sum(message["role"] == "assistant" for message in record["messages"])
                if steps <= 0:
                    return

    def write(self, folder: Path, prefix: str, steps: int, days: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        runs = self.runs(prefix, steps, days)
        for number in count():
            if not (lines := [f"{json.dumps(run)}\n" for run in islice(runs, _RUNS_PER_FILE)]):
                return
            (folder / f"{prefix}-{number:05}.jsonl").write_text("".join(lines))

    def _respelling(self, copy: str) -> Callable[[str], str]:
        """The same throughout a copy, so what a run repeats or takes from a result stays so."""
        rng, letters = random.Random(copy), "".join(_ALIKE)
        swapped = "".join("".join(rng.sample(group, len(group))) for group in _ALIKE)
        table = str.maketrans(letters + letters.upper(), swapped + swapped.upper())

        def respell(found: re.Match[str]) -> str:
            return found[0].translate(table) if found[0].lower() in self._rare else found[0]

        return lambda text: _WORD.sub(respell, text)


def _words(task: Sequence[Record]) -> set[str]:
    messages = json.dumps([record["messages"] for record in task])
    return set(_WORD.findall(messages.lower()))


def _rewritten(message: Record, rewrite: Callable[[str], str]) -> Record:
    message = dict(message)
    if isinstance(message.get("content"), str):
        message["content"] = rewrite(message["content"])
    if calls := message.get("tool_calls"):
        message["tool_calls"] = [
            call | {"function": function | {"arguments": rewrite(function["arguments"])}}
            for call in calls
            for function in [call["function"]]
        ]
    return message
