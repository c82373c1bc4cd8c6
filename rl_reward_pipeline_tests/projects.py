"""Small projects on disk, and the stages run on them without Dagster."""

import json
import random

from rl_reward_pipeline.pipeline.config import load_config
from rl_reward_pipeline.pipeline.ingest import ingest
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.score import score_stale
from rl_reward_pipeline.pipeline.shape import shape_outcomes
from rl_reward_pipeline.pipeline.train import train
from rl_reward_pipeline.store.scored_runs import iter_scored_tasks


def record(run_id, commands, *, task_id=None, outcome=1, **fields):
    """A native record. `commands` holds each step's command and what it printed."""
    messages = [{"role": "user", "content": f"Please finish {task_id or run_id}."}]
    for index, (command, printed) in enumerate(commands):
        function = {"name": "bash", "arguments": json.dumps({"command": command})}
        call = {"id": f"c{index}", "type": "function", "function": function}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": f"c{index}", "content": printed})
    given = {"id": run_id, "task_id": task_id or run_id, "outcome": outcome, **fields}
    return {**given, "messages": messages}


def history(tasks=6, attempts=3, prefix="t", days=3):
    """Synthetic runs in December 2025, in which the failed ones read a file that is not there."""
    chance = random.Random(7)
    for task in range(tasks):
        for attempt in range(attempts):
            won = attempt == 0 or chance.random() < 0.4
            name = f"{prefix}{task}"
            read = (f"cat {name}.csv", f"total {task}")
            slip = (f"cat {name}.tsv", f"cat: {name}.tsv: No such file or directory")
            yield record(
                f"{name}-{attempt}",
                [("ls", f"{name}.csv"), read if won else slip, (f"echo {attempt}", str(attempt))],
                task_id=name,
                outcome=int(won),
                agent=f"agent-{attempt % 2}",
                finished_at=f"2025-12-{1 + (task + attempt) % days:02}T10:00:00Z",
            )


def write_log(folder, records, name="runs.jsonl"):
    path = folder / "logs" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(one) + "\n" for one in records))
    return path


def write_config(folder, more="", store_url=None):
    store = f'[store]\nurl = "{store_url}"\n' if store_url else ""
    (folder / "logs").mkdir(parents=True, exist_ok=True)
    file = folder / "rl_reward.toml"
    file.write_text(f'repositories = []\n[[sources]]\npath = "logs"\n{store}{more}\n')
    return file


def open_project(folder):
    return Project(load_config(folder / "rl_reward.toml"))


def run_stages(folder, *, retrain=False):
    """Returns how many runs were scored."""
    with open_project(folder) as project:
        ingest(project)
        shape_outcomes(project)
        train(project, retrain=retrain)
        return score_stale(project)


def stored_rows(folder):
    with open_project(folder) as project:
        tasks = iter_scored_tasks(project.store)
        return [row for task in tasks for run in task for row in run.rows]
