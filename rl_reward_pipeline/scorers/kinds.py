"""Coarse kinds of task and step, and the runs that count as history for novelty."""

from pathlib import PurePosixPath

from rl_reward_pipeline.core.facts.opening import opening_program
from rl_reward_pipeline.core.facts.operations import Operation
from rl_reward_pipeline.core.facts.steps import operation_in
from rl_reward_pipeline.core.trajectory import Step, Task, Trajectory


def task_kind(run: Trajectory) -> str:
    """The kinds of step that the run is made of, such as `bash+search_replace`."""
    return "+".join(sorted({step.kind for step in run.steps}))


def step_kind(step: Step, known: Operation | None = None) -> str:
    """The step's kind with its program, statement, tool or file type, such as `bash git`.

    `known` is the step's operation, where the caller has it.
    """
    detail = ""
    if step.kind in ("bash", "sql"):
        detail = _first_program(step, known).lower()
    elif step.kind == "tool_call":
        detail = step.calls[0].name if step.calls else step.target or ""
    elif step.target:
        detail = PurePosixPath(step.target).suffix.lower()
    return f"{step.kind} {detail[:60]}" if detail else step.kind


def _first_program(step: Step, known: Operation | None) -> str:
    """`cd` only if there is no other."""
    unparsed = known is None and step.kind == "bash" and step.calls
    if unparsed and (opening := opening_program(step.calls[0])):
        return opening
    operation, name = known or operation_in(step), ""
    for name in operation.effect.programs if operation else ():
        if name != "cd":
            break
    return name


def history_runs(task: Task) -> list[Trajectory]:
    """Novelty needs no outcome, but a cancelled, suspect or unfinished run is no experience."""
    return [run for run in task if run.steps and run.label in ("success", "failure", "unknown")]
