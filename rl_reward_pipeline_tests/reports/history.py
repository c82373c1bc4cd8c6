"""A small history with known faults, and a project that reports on it."""

import json

from rl_reward_pipeline.pipeline.config import load_config
from rl_reward_pipeline.pipeline.evaluate import update_evaluation
from rl_reward_pipeline.pipeline.ingest import ingest
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.report import update_report
from rl_reward_pipeline.pipeline.score import score_stale
from rl_reward_pipeline.pipeline.shape import shape_outcomes
from rl_reward_pipeline.pipeline.train import train

TASKS = 6


def record(run_id, commands, *, prompt="Back up the ledger.", answer="Done.", **fields):
    """A native record. `commands` are pairs of a shell command and its output."""
    messages = [{"role": "user", "content": prompt}]
    for number, (command, output) in enumerate(commands):
        function = {"name": "bash", "arguments": json.dumps({"command": command})}
        call = {"id": f"call-{number}", "type": "function", "function": function}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})
    messages.append({"role": "assistant", "content": answer})
    return {"id": run_id, "messages": messages, **fields}


def attempts(task):
    """A success, and a failure that breaks at step 1. Tasks are three days apart."""
    shared = {"task_id": f"task-{task}", "finished_at": f"2026-03-{2 + 3 * task:02}T12:00:00Z"}
    look = ("ls data", f"ledger{task}.csv\nshelfmark-{task}.txt")
    missing = f"cp: cannot stat 'dta/ledger{task}.csv': No such file or directory"
    right = [look, (f"cp data/ledger{task}.csv backup/", ""), ("ls backup", f"ledger{task}.csv")]
    wrong = [look, (f"cp dta/ledger{task}.csv backup/", missing)]
    return [
        record(f"good-{task}", right, outcome=1, agent="careful", **shared),
        record(f"bad-{task}", wrong, outcome=0, agent="hasty", **shared),
    ]


def history(tasks=range(TASKS)):
    return [run for task in tasks for run in attempts(task)]


def write_log(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = (one if isinstance(one, str) else json.dumps(one) for one in records)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def build_report(folder, records, settings="", repositories="[]"):
    """Run every stage on these records. The report is in `folder / "reports"`."""
    write_log(folder / "logs" / "runs.jsonl", records)
    config = folder / "rl_reward.toml"
    config.write_text(f'repositories = {repositories}\n[[sources]]\npath = "logs"\n{settings}')
    with Project(load_config(config)) as project:
        for stage in (ingest, shape_outcomes, train, score_stale, update_evaluation):
            stage(project)
        return update_report(project, project.config.reports_dir)
