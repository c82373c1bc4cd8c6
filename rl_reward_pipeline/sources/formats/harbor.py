"""The `result.json` that Harbor keeps beside a trial's trajectory."""

from pathlib import Path
from typing import Any

from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.formats.related import document_in
from rl_reward_pipeline.sources.values import (
    Fields,
    as_flag,
    as_name,
    as_object,
    as_text,
    choose_outcome,
    dig,
    objects_in,
)

# The agent used up its own time or context, and the verifier then judged what it had done.
_AGENT_FAULTS = ("AgentTimeoutError", "ContextLengthExceededError", "OutputLengthExceededError")


def add_trial_result(draft: Draft, origin: Origin) -> None:
    result = _trial_result(origin.path)
    draft.task_id = as_name(result.get("task_name"))
    draft.finished_at = result.get("finished_at") or draft.finished_at
    draft.aliases = (draft.aliases[0], as_name(result.get("trial_name")), *draft.aliases[1:])
    draft.error = as_name(dig(result, "exception_info", "exception_type"))
    is_valid = _has_valid_reward(result)
    crashed = bool(result.get("exception_info")) and draft.error not in _AGENT_FAULTS
    draft.harness_failed = crashed if is_valid is None else not is_valid
    rewards = as_object(dig(result, "verifier_result", "rewards"))
    if is_valid is False:
        draft.transcript.passed_over["rewards that Harbor marks as not valid"] += bool(rewards)
    else:
        wanted = origin.source.outcome_name or ("reward" if "reward" in rewards else None)
        draft.outcome = choose_outcome(rewards, wanted, "rewards")
        draft.outcome_field = "verifier_result.rewards"


def is_trial_result(record: Any) -> bool:
    return {"trial_name", "verifier_result"} <= as_object(record).keys()


def result_path(path: Path) -> Path:
    """A trial keeps `agent/` in its own folder, or one for each step under `steps/NAME/`."""
    folder = path.parent.parent if path.parent.name == "agent" else path.parent
    return (folder.parent.parent if _step_name(path) else folder) / "result.json"


def _step_name(path: Path) -> str | None:
    return path.parts[-3] if path.match("steps/*/agent/*") else None


def _trial_result(path: Path) -> Fields:
    file = result_path(path)
    is_own = path.name.startswith("trajectory.") and file.is_file()
    result = document_in(file) if is_own and file.resolve().parent == file.parent.resolve() else {}
    for own in objects_in(result.get("step_results")):
        if (step := _step_name(path)) and own.get("step_name") == step:
            # Each step has an instruction and a verifier of its own, so it is a task.
            task = f"{as_text(result.get('task_name'))}/{step}"
            is_last = own is result["step_results"][-1]
            shared = result if is_last else {"trial_name": result.get("trial_name")}
            stated = {key: value for key, value in own.items() if value is not None}
            return shared | stated | {"task_name": task}
    return result


def _has_valid_reward(result: Fields) -> bool | None:
    """Newer versions say whether a trial's reward counts, whatever was raised in it."""
    by_policy = dig(result, "exception_info", "policy", "has_valid_reward")
    return as_flag(result.get("reward_valid", by_policy))
