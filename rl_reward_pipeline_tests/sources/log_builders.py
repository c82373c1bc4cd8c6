"""Short ways to write log files and read them back."""

import json

from rl_reward_pipeline.core.progress import Progress
from rl_reward_pipeline.core.trajectory import Rejection, Trajectory
from rl_reward_pipeline.sources.account import FileNotes
from rl_reward_pipeline.sources.logs import log_files, read_log, scan_log
from rl_reward_pipeline.sources.settings import LogSource


def user(content="Count the rows."):
    return {"role": "user", "content": content}


def says(content="There are 3.", **fields):
    return {"role": "assistant", "content": content, **fields}


def calls(*call_ids, name="bash", **arguments):
    function = {"name": name, "arguments": json.dumps(arguments or {"command": "ls"})}
    return says(None, tool_calls=[{"id": one, "function": function} for one in call_ids])


def result(call_id, content="a.txt"):
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def record(*messages, **fields):
    return {"messages": list(messages or [user(), calls("1"), result("1"), says()]), **fields}


def write_lines(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = (one if isinstance(one, str) else json.dumps(one) for one in records)
    path.write_text("".join(f"{line}\n" for line in lines))
    return path


def read(path, root=None, **settings):
    """The runs and the rejections."""
    source = LogSource(path=path, **settings)
    files = log_files(source, root or path.parent)
    items = [item for file in files for item in read_log(file, source)]
    return (
        [item for item in items if isinstance(item, Trajectory)],
        [item for item in items if isinstance(item, Rejection)],
    )


def passed_over(path):
    """What the account would say was passed over in a file."""
    source, notes = LogSource(path=path), FileNotes()
    (file,) = log_files(source, path.parent)
    list(scan_log(file, source, notes))
    return "; ".join(notes.passed_over)


def runs_in(path, **settings):
    runs, rejections = read(path, **settings)
    assert rejections == []
    return runs


def only_run(folder, *records, name="log.jsonl", **settings):
    (run,) = runs_in(write_lines(folder / name, *records), **settings)
    return run


def statuses(run):
    """One letter a step: ok, failed or unknown."""
    return "".join(step.status[0] for step in run.steps)


class Listener(Progress):
    """Keeps what a stage says."""

    def __init__(self):
        self.said, self.warnings = [], []

    def say(self, message):
        self.said.append(message)

    def warn(self, message):
        self.warnings.append(message)

    @property
    def text(self):
        return "\n".join([*self.said, *self.warnings])
