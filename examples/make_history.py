"""Make the bundled synthetic history: `python examples/make_history.py`.

Scripted agents really run small shell and SQL tasks in a temporary folder, and a check of what
they leave behind gives the outcome. The planted mistakes go to `labels.csv`, never into the logs.
"""

import argparse
import csv
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import Any

from history.agents import AGENTS, Move, script
from history.plan import Plan
from history.shell_tasks import SHELL_TASKS
from history.shop import Shop, run_tool
from history.sql_tasks import SQL_TASKS

PACKAGE_DATA = Path(__file__).resolve().parents[1] / "rl_reward_pipeline" / "example"
FIRST_DAY = datetime(2026, 11, 16, tzinfo=UTC)
DAYS = 26


@dataclass(frozen=True)
class Attempt:
    record: dict[str, Any]
    moves: list[Move]

    def labels(self) -> Iterator[tuple[str, int, str, int]]:
        """Steps after a fault get no label: they are right, but work on a spoiled result."""
        for index, move in enumerate(self.moves):
            broke_the_run = move.mistake == "fault" and not self.record["outcome"]
            yield self.record["id"], index, "bad" if move.mistake else "good", int(broke_the_run)
            if broke_the_run:
                return


def play(plan: Plan, shop: Shop, moves: list[Move]) -> tuple[list[dict[str, Any]], bool]:
    """The chat of one attempt, and whether its result passed the check."""
    messages: list[dict[str, Any]] = [{"role": "user", "content": plan.prompt}]
    with TemporaryDirectory() as name:
        folder = Path(name)
        shop.build(folder)
        for index, move in enumerate(moves):
            arguments = json.dumps({"query" if plan.tool == "sql" else "command": move.command})
            function = {"name": plan.tool, "arguments": arguments}
            call = {"id": f"c{index}", "type": "function", "function": function}
            output = run_tool(folder, plan.tool, move.command)
            messages.append({**_said(move.intent or None, move.name), "tool_calls": [call]})
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})
        passed = run_tool(folder, plan.tool, plan.probe) == plan.expected
    return [*messages, _said("The task is done.", moves[-1].name)], passed


def _said(text: str | None, name: str | None) -> dict[str, Any]:
    return {"role": "assistant", "content": text, **({"name": name} if name else {})}


def attempts(task_id: str, plan: Plan, shop: Shop, rng: Random) -> Iterator[Attempt]:
    first = FIRST_DAY + timedelta(days=rng.randrange(DAYS - 2))
    for number, agent in enumerate([*AGENTS, *rng.sample(AGENTS, rng.randint(0, 2))], start=1):
        moves = script(plan, agent, rng)
        messages, passed = play(plan, shop, moves)
        if not passed and not any(move.mistake == "fault" for move in moves):
            raise RuntimeError(f"{task_id} failed with no planted fault: {messages}")
        finished = first + timedelta(minutes=rng.randrange(3 * 24 * 60))
        record = {
            "id": f"{task_id}-{number}",
            "task_id": task_id,
            "outcome": int(passed),
            "agent": agent,
            "finished_at": finished.isoformat(),
            "messages": messages,
        }
        yield Attempt(record, moves)


def make_history(seed: int, variants: int) -> Iterator[Attempt]:
    for kind in (*SHELL_TASKS, *SQL_TASKS):
        for variant in range(variants):
            task_id = f"{kind.__name__.replace('_', '-')}-{'abcde'[variant]}"
            rng = Random(f"{seed} {task_id}")
            shop = Shop.invent(rng)
            yield from attempts(task_id, kind(shop, variant), shop, rng)


def write(history: list[Attempt], folder: Path) -> None:
    weeks = defaultdict(list)
    for attempt in sorted(history, key=lambda attempt: attempt.record["finished_at"]):
        week = datetime.fromisoformat(attempt.record["finished_at"]).strftime("%G-W%V")
        weeks[week].append(json.dumps(attempt.record, separators=(",", ":")) + "\n")
    (folder / "logs").mkdir(parents=True, exist_ok=True)
    for week, lines in weeks.items():
        (folder / "logs" / f"synthetic-{week}.jsonl").write_text("".join(lines))
    with (folder / "labels.csv").open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(("trajectory_id", "step_index", "label", "planted_fault"))
        table.writerows(row for attempt in history for row in attempt.labels())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=PACKAGE_DATA)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--variants", type=int, choices=range(1, 6), default=5, help="tasks a kind")
    options = parser.parse_args()
    history = list(make_history(options.seed, options.variants))
    write(history, options.output)
    passed = sum(attempt.record["outcome"] for attempt in history)
    print(f"{len(history)} runs, {passed} passed, written to {options.output}")


if __name__ == "__main__":
    main()
