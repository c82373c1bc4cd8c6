"""verl's multi-turn fine-tuning set: the successful runs."""

from collections.abc import Iterator, Sequence
from typing import Any

from rl_reward_pipeline.core.trajectory import ScoredRun
from rl_reward_pipeline.training import chat
from rl_reward_pipeline.training.selection import Row, Selection


def sft_rows(task: Sequence[ScoredRun], selection: Selection) -> Iterator[Row]:
    least = selection.settings.min_step_reward
    for scored in selection.trusted(task, judged=True):
        run = scored.trajectory
        if not run.succeeded:
            selection.left_out["runs that failed"] += 1
        elif scored.flags:
            selection.left_out["runs that cheated"] += 1
        elif any(message.role == "assistant" for message in run.context):
            # verl trains on every assistant message, and these were not the agent's.
            selection.left_out["runs with assistant messages in the prompt"] += 1
        elif not all(scored.verdicts.values()):
            selection.left_out["runs with a step that a person labelled bad"] += 1
        elif any(
            row.reward is not None and row.reward < least and row.step_index not in scored.verdicts
            for row in scored.rows
        ):
            selection.left_out["runs with a step below min_step_reward"] += 1
        else:
            yield {
                "messages": chat.prompt_of(run) + chat.episode_of(run, parsed=False),
                "tools_json": chat.tools_text(run),
                "trajectory_id": run.id,
            }


def sft_schema() -> Any:
    import pyarrow as pa

    text = pa.string()
    function = pa.struct({"name": text, "arguments": text})
    calls = pa.list_(pa.struct({"id": text, "type": text, "function": function}))
    texts = dict.fromkeys(("role", "content", "reasoning_content", "tool_call_id"), text)
    messages = pa.list_(pa.struct({**texts, "tool_calls": calls}))
    others = dict.fromkeys(("tools_json", "trajectory_id", "task_id", "split"), text)
    return pa.schema({"messages": messages, **others})
