"""Short ways to write the trajectories that tests need."""

import json

from rl_reward_pipeline.core.facts.steps import with_statuses
from rl_reward_pipeline.core.trajectory import Message, Step, ToolCall, Trajectory


def shell_step(command, result="done", *, failed=False, agent=None):
    call = ToolCall("bash", json.dumps({"command": command}), result, failed)
    status = "failed" if failed else "ok"
    return Step(calls=(call,), kind="bash", target="bash", status=status, agent=agent)


def make_run(run_id, steps, *, task_id=None, outcome=None, prompt="Do the task.", **fields):
    label = "unknown" if outcome is None else "success" if outcome >= 1 else "failure"
    return Trajectory(
        id=run_id,
        task_id=task_id or run_id,
        steps=tuple(steps if "queue_attempt" in fields else with_statuses(list(steps))),
        context=(Message("user", prompt),),
        outcome=outcome,
        **{"label": label, **fields},
    )
