"""ART's trajectory groups: one line a task."""

from collections.abc import Iterator, Sequence

from rl_reward_pipeline.core.group_baseline import has_spread
from rl_reward_pipeline.core.trajectory import ScoredRun
from rl_reward_pipeline.training import chat
from rl_reward_pipeline.training.selection import Row, Selection, fair_outcomes


def group_rows(task: Sequence[ScoredRun], selection: Selection) -> Iterator[Row]:
    if runs := selection.trusted(task, judged=True):
        split, rewards = selection.split_of(task), fair_outcomes(runs)
        selection.groups_without_signal += not has_spread(list(rewards.values()))
        yield {"trajectories": [_trajectory(s, rewards[s.trajectory.id], split) for s in runs]}


def _trajectory(scored: ScoredRun, reward: float, split: str) -> Row:
    run = scored.trajectory
    entries = chat.prompt_of(run)  # plain messages, which ART does not train on
    for index, step in enumerate(run.steps):
        if step.status != "not_reached":
            message = chat.written(step, index, parsed=False)
            reason = "tool_calls" if step.calls else "stop"
            choice = {"finish_reason": reason, "index": 0, "message": message}
            entries += [choice, *chat.answers(step, index)]
    return {
        "reward": reward,
        "metrics": {"mean_step_reward": scored.mean_reward, "cheated": float(bool(scored.flags))},
        "metadata": {
            "trajectory_id": run.id,
            "task_id": run.task_id,
            "agent": run.agent,
            "split": split,
        },
        "messages_and_choices": entries,
        "tools": chat.tools_of(run) or None,
        "additional_histories": [],
        "logs": [],
    }
