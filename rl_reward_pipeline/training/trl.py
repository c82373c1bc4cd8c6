"""TRL's stepwise, preference and unpaired sets."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rl_reward_pipeline.core.trajectory import ScoredRun, Step, StepRow
from rl_reward_pipeline.training import chat
from rl_reward_pipeline.training.selection import Row, Selection

_NO_REWARD = "steps with no reward"
_TOO_LATE = "steps past max_characters"
_NO_PROMPT = "runs with no prompt"


def stepwise_rows(task: Sequence[ScoredRun], selection: Selection) -> Iterator[Row]:
    """One row a run. A list of booleans has no gaps, so a step with no reward joins the next."""
    settings = selection.settings
    for scored in selection.trusted(task):
        run = scored.trajectory
        prompt = "\n\n".join(message.content for message in run.context)
        size, waiting = len(prompt), []
        completions, rewards, indexes = [], [], []
        for step, row in _reached(scored):
            waiting.append(_step_text(step, settings.max_result_characters))
            size += len(waiting[-1])
            if row.reward is None or size > settings.max_characters:
                selection.left_out[_NO_REWARD if row.reward is None else _TOO_LATE] += 1
                continue
            completions.append("\n".join(waiting))
            rewards.append(row.reward)
            indexes.append(row.step_index)
            waiting = []
        if completions:
            yield {
                "prompt": prompt,
                "completions": completions,
                "labels": [selection.is_good(scored, index) for index in indexes],
                "rewards": rewards,
                "step_indexes": indexes,
                "trajectory_id": run.id,
            }


def unpaired_rows(task: Sequence[ScoredRun], selection: Selection) -> Iterator[Row]:
    """One row a rewarded step, with all that came before it as the prompt."""
    settings = selection.settings
    for scored in _prompted(selection.trusted(task), selection):
        run = scored.trajectory
        history, tools = chat.prompt_of(run), chat.tools_text(run)
        size = sum(len(message.content) for message in run.context)
        for step, row in _reached(scored):
            message = chat.written(step, row.step_index, parsed=True)
            size += len(step.reasoning) + len(step.action)
            if row.reward is None or size > settings.max_characters:
                selection.left_out[_NO_REWARD if row.reward is None else _TOO_LATE] += 1
            else:
                yield {
                    "prompt": list(history),
                    "completion": [message],
                    "label": selection.is_good(scored, row.step_index),
                    "tools": tools,
                    "reward": row.reward,
                    "trajectory_id": run.id,
                    "step_index": row.step_index,
                }
            history += [message, *chat.answers(step, row.step_index)]
            size += len(step.result or "") + len(step.reply or "")


def preference_rows(task: Sequence[ScoredRun], selection: Selection) -> Iterator[Row]:
    """Among attempts with one prompt: the best against the worst, and so on inwards."""
    groups = defaultdict(list)
    for scored in _prompted(selection.trusted(task, judged=True), selection):
        groups[scored.trajectory.context, chat.tools_text(scored.trajectory)].append(scored)
    for (_, tools), group in groups.items():
        ranked = sorted(group, key=lambda scored: (-_outcome(scored), -(scored.mean_reward or 0)))
        unpaired = len(ranked)
        for better, worse in zip(ranked[: len(ranked) // 2], reversed(ranked), strict=False):
            margin = _outcome(better) - _outcome(worse)
            if margin < selection.settings.min_margin:
                break
            chosen, rejected = (chat.episode_of(s.trajectory, parsed=True) for s in (better, worse))
            if chosen == rejected:
                continue
            unpaired -= 2
            yield {
                "prompt": chat.prompt_of(better.trajectory),
                "chosen": chosen,
                "rejected": rejected,
                "tools": tools,
                "outcome_margin": margin,  # TRL would put a column named `margin` into its loss
                "chosen_id": better.trajectory.id,
                "rejected_id": worse.trajectory.id,
            }
        selection.left_out["runs with no partner of the same prompt and min_margin"] += unpaired


def _reached(scored: ScoredRun) -> Iterator[tuple[Step, StepRow]]:
    pairs = zip(scored.trajectory.steps, scored.rows, strict=True)
    return ((step, row) for step, row in pairs if step.status != "not_reached")


def _prompted(runs: list[ScoredRun], selection: Selection) -> list[ScoredRun]:
    kept = [scored for scored in runs if scored.trajectory.context]
    selection.left_out[_NO_PROMPT] += len(runs) - len(kept)
    return kept


def _outcome(scored: ScoredRun) -> float:
    return float(scored.trajectory.final_outcome or 0)


def _step_text(step: Step, limit: int) -> str:
    parts = [step.action or step.reasoning]
    for title, text in (("Result", step.result), ("User", step.reply)):
        if text is not None:
            kept = text if len(text) <= limit else f"{text[: limit // 2]} … {text[-limit // 2 :]}"
            parts.append(f"{title}: {kept}")
    return "\n".join(parts)
