"""Public data sets as native records, with their step labels kept in a separate structure.

The data folder holds clones of princeton-nlp/intercode, sierra-research/tau-bench and
microsoft/AgentRx, as `intercode`, `tau-bench` and `agentrx`. Its folder `labelled` holds native
records and their labels, as docs/diagnosis.md describes.
"""

import csv
import json
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from rl_reward_pipeline.core.errors import DataError, UsageError
from rl_reward_pipeline.core.metrics import Matching
from rl_reward_pipeline.core.trajectory import Rejection, Task, Trajectory, group_tasks
from rl_reward_pipeline.sources.logs import log_files, read_log
from rl_reward_pipeline.sources.settings import LogSource

Record = dict[str, Any]

_REAL_PROGRESS = 0.015
_AIRLINE_WRITES = ("book_", "cancel_", "update_", "send_")


@dataclass(frozen=True)
class DataSet:
    """`records` is all that a scorer may see."""

    name: str
    matching: Matching
    records: list[Record] = field(default_factory=list)
    labels: dict[tuple[str, int], bool] = field(default_factory=dict)
    causes: dict[str, set[int]] = field(default_factory=dict)

    def add(
        self, run_id: str, task_id: str, outcome: float, messages: Sequence[Record], **more: str
    ) -> None:
        self.records.append(
            {"id": run_id, "task_id": task_id, "outcome": outcome, "messages": messages, **more}
        )

    def write(self, path: Path) -> None:
        path.write_text("".join(f"{json.dumps(record)}\n" for record in self.records))

    def tasks(self) -> list[Task]:
        """The records as the product's own reader gives them."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, f"{self.name}.jsonl")
            self.write(path)
            return group_tasks(read_runs(path))


def read_runs(path: Path) -> Iterator[Trajectory]:
    source = LogSource(path=path)
    for file in log_files(source, path.parent):
        for run in read_log(file, source):
            if isinstance(run, Rejection):
                raise DataError(f"{run.origin}, line {run.line}: {run.cause}")
            yield run


def found_in(data: Path, pattern: str) -> list[Path]:
    if paths := sorted(data.glob(pattern)):
        return paths
    raise UsageError(f"{data} holds no {pattern}; docs/rewards.md says what to clone there")


def _load(data: Path, name: str) -> Any:
    return json.loads(found_in(data, name)[0].read_bytes())


def _intercode(data: Path, language: str) -> DataSet:
    found = DataSet(language, "position")
    for path in found_in(data, f"intercode/data/results/{language}/*/*multiturn*_10_turns*.json"):
        for number, run in json.loads(path.read_bytes()).items():
            run_id, turns = f"{path.stem}:{number}", run["turn_history"]
            messages = [{"role": "user", "content": run["query"]}]
            for action, seen in zip(turns["actions"], turns["observations"], strict=False):
                messages += _exchange(language, action, seen)
            rewards = turns["rewards"][: len(messages) // 2]
            task_id = f"{Path(run['dataset']).name}:{run['task_id']}"
            solved = any(reward >= 1 for reward in turns["rewards"])
            found.add(run_id, task_id, float(solved), messages, agent=path.parent.name)
            found.labels.update({(run_id, i): good for i, good in _progress(rewards, language)})
    return found


def _exchange(tool: str, command: str, seen: object) -> list[Record]:
    function = {"name": tool, "arguments": json.dumps({"command": command})}
    call = {"id": "call", "type": "function", "function": function}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call", "content": str(seen)},
    ]


def _progress(rewards: Sequence[float], language: str) -> Iterator[tuple[int, bool]]:
    """A step is good if it solves the task or beats the best reward so far."""
    best = 0.0
    for index, reward in enumerate(rewards):
        # Bash pays two thirds for leaving the files alone, so a first partial reward says nothing.
        if not (language == "bash" and best == 0 and 0 < reward < 1):
            yield index, reward >= 1 or reward > best + _REAL_PROGRESS
        best = max(best, reward)


def _airline(data: Path) -> DataSet:
    found = DataSet("airline", "outcome")
    for run in _load(data, "tau-bench/historical_trajectories/gpt-4o-airline.json"):
        run_id = f"airline:{run['task_id']}:{run['trial']}"
        found.add(run_id, f"airline:{run['task_id']}", run["reward"], run["traj"])
        expected = [(action["name"], action["kwargs"]) for action in run["info"]["task"]["actions"]]
        steps = (message for message in run["traj"] if message["role"] == "assistant")
        for index, step in enumerate(steps):
            for call in step.get("tool_calls") or []:
                name, arguments = call["function"]["name"], call["function"]["arguments"]
                if name.startswith(_AIRLINE_WRITES):
                    found.labels[run_id, index] = (name, json.loads(arguments)) in expected
    return found


def _retail(data: Path) -> DataSet:
    found = DataSet("retail", "outcome")
    runs = {
        run["task_id"]: run
        for part in ("full", "failed")
        for run in _load(data, f"agentrx/data/tau_retail/tau_dataset_{part}.json")
    }
    for number, run in runs.items():
        found.add(f"retail:{number}", f"retail:{number}", run["reward"], run["traj"])
    for truth in _load(data, "agentrx/data/ground_truth/tau_ground_truth.json"):
        numbers = {failure["failure_id"]: failure["step_number"] for failure in truth["failures"]}
        messages = runs[truth["trajectory_id"]]["traj"]
        so_far = messages[: numbers[truth["root_cause"]["failure_id"]]]
        step = sum(message["role"] == "assistant" for message in so_far) - 1
        found.causes[f"retail:{truth['trajectory_id']}"] = {step}
    return found


DATA_SETS: dict[str, Callable[[Path], DataSet]] = {
    "bash": lambda data: _intercode(data, "bash"),
    "sql": lambda data: _intercode(data, "sql"),
    "airline": _airline,
    "retail": _retail,
}
"""By name: a function from the data folder to the set."""


Causes = dict[str, set[int]]


def _labelled(name: str, data: Path) -> tuple[list[Task], Causes]:
    """Where writes are labelled, each wrong one counts as a cause."""
    causes: Causes = {}
    with found_in(data, f"labelled/{name}.labels.csv")[0].open(encoding="utf-8") as labels:
        for row in csv.DictReader(labels):
            if row["label"] != "good":
                causes.setdefault(row["trajectory_id"], set()).add(int(row["step_index"]))
    return group_tasks(read_runs(found_in(data, f"labelled/{name}.jsonl.gz")[0])), causes


def _with_causes(name: str, data: Path) -> tuple[list[Task], Causes]:
    found = DATA_SETS[name](data)
    wrong: Causes = {}
    for run_id, index in (step for step, good in found.labels.items() if not good):
        wrong.setdefault(run_id, set()).add(index)
    return found.tasks(), found.causes or wrong


CAUSE_SETS: dict[str, Callable[[Path], tuple[list[Task], Causes]]] = {
    **{n: partial(_labelled, n) for n in ("who_and_when", "magentic", "terminal", "tau2_airline")},
    **{name: partial(_with_causes, name) for name in ("retail", "airline")},
}
"""By name: a function from the data folder to a set's tasks and, by run id, their causes."""
