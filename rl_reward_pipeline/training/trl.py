"""TRL's sets of labelled steps: stepwise supervision and unpaired preference."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.trajectory import ScoredRun, Step
from rl_reward_pipeline.training import chat
from rl_reward_pipeline.training.selection import Row, Selection, reached


def stepwise_rows(task: Sequence[ScoredRun], selection: Selection) -> Iterator[Row]:
    """One row a run. A list of booleans has no gaps, so a step with no label joins the next."""
    for scored in selection.trusted(task):
        run = scored.trajectory
        prompt = "\n\n".join(message.content for message in run.context)
        size, waiting = len(prompt), []
        completions, labelled = [], []
        for step, row in reached(scored):
            waiting.append(_step_text(step, selection.settings.max_result_characters))
            size += len(waiting[-1])
            if cause := selection.why_unlabelled(scored, row, size):
                selection.left_out[cause] += 1
                continue
            completions.append("\n".join(waiting))
            labelled.append(row)
            waiting = []
        if completions:
            yield {
                "prompt": prompt,
                "completions": completions,
                "labels": [selection.is_good(scored, row) for row in labelled],
                "rewards": [row.reward for row in labelled],
                "step_indexes": [row.step_index for row in labelled],
                "trajectory_id": run.id,
            }


def unpaired_rows(task: Sequence[ScoredRun], selection: Selection) -> Iterator[Row]:
    """One row a rewarded step, with all that came before it as the prompt.

    Attempts often begin alike. Such a step is written once, and not at all if they disagree on it.
    """
    copies: dict[str, list[Row]] = defaultdict(list)
    by_people: dict[str, list[Row]] = defaultdict(list)
    for scored in selection.prompted(selection.trusted(task)):
        for key, row in _examples(scored, selection):
            copies[key].append(row)
            if row["step_index"] in scored.verdicts:
                by_people[key].append(row)
    for key, rows in copies.items():
        deciding = by_people.get(key, rows)
        if len({row["label"] for row in deciding}) > 1:
            selection.left_out["steps that are good in one attempt and bad in another"] += len(rows)
        else:
            selection.left_out["copies of a step with the same prompt"] += len(rows) - 1
            yield deciding[0]


def _examples(scored: ScoredRun, selection: Selection) -> Iterator[tuple[str, Row]]:
    """Each with a hash of its prompt and completion."""
    run = scored.trajectory
    history, tools = chat.prompt_of(run), chat.tools_text(run)
    key, size = digest(history, tools), sum(len(message.content) for message in run.context)
    for step, row in reached(scored):
        message = chat.written(step, row.step_index, parsed=True)
        key, size = digest(key, message), size + len(step.reasoning) + len(step.action)
        if cause := selection.why_unlabelled(scored, row, size):
            selection.left_out[cause] += 1
        else:
            example = {
                "prompt": list(history),
                "completion": [message],
                "label": selection.is_good(scored, row),
                "tools": tools,
                "reward": row.reward,
                "trajectory_id": run.id,
                "step_index": row.step_index,
            }
            yield key, example
        answers = chat.answers(step, row.step_index)
        history += [message, *answers]
        key, size = digest(key, answers), size + len(step.result or "") + len(step.reply or "")


def _step_text(step: Step, limit: int) -> str:
    parts = [step.action or step.reasoning]
    for title, text in (("Result", step.result), ("User", step.reply)):
        if text is not None:
            kept = text if len(text) <= limit else f"{text[: limit // 2]} … {text[-limit // 2 :]}"
            parts.append(f"{title}: {kept}")
    return "\n".join(parts)
