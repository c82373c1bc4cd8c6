"""NeMo Gym rollouts: a Responses API request, all that followed it, and a reward."""

from collections.abc import Iterator
from typing import Any

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.sources.dialects import responses
from rl_reward_pipeline.sources.dialects.plain import content_text, role_of
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.messages import add_context, add_message, token_details
from rl_reward_pipeline.sources.transcript import Transcript, Turn
from rl_reward_pipeline.sources.values import (
    Fields,
    as_name,
    as_object,
    as_text,
    dig,
    first_of,
)

name, version = "nemo_gym", 1


_TASK_KEYS = ("task_idx", "task_index", "task_id", "instance_id", "problem_id", "uuid", "id")


def recognises(record: Any) -> bool:
    return "responses_create_params" in as_object(record)


def read(row: Fields, origin: Origin) -> Iterator[Draft]:
    request, response = as_object(row["responses_create_params"]), as_object(row.get("response"))
    transcript = Transcript()
    prompt = _items(request.get("input"), "user")
    if request.get("instructions"):
        transcript.hear("system", content_text(request["instructions"]))
    for item in prompt:
        _add_prompt_item(transcript, item)
    if not prompt and (problem := dig(request, "metadata", "problem_statement")):
        transcript.hear("user", as_text(problem))  # agents that build their own prompt
    episode = _items(_last_snapshot(response.get("output")), "assistant")
    _add_episode(transcript, episode[len(prompt) :] if _repeats(episode, prompt) else episode)
    task, rollout = _task_key(row, request), as_name(row.get("_ng_rollout_index"))
    failure_file = origin.path.name.removesuffix(".gz").endswith("_failures.jsonl")
    yield Draft(
        name,
        transcript,
        key=task and rollout and f"{task}-{rollout}",
        # The index is a row number of one collection, so it means nothing in another file.
        task_id=task and f"{origin.scope}:{task}",
        outcome=row.get("reward"),
        outcome_field="reward",
        agent=as_name(dig(row, "agent_ref", "name") or response.get("model")),
        finished_at=response.get("created_at") or None,
        error=as_name(dig(response, "error", "message")),
        harness_failed=failure_file,
        excluded="the rollout is marked mask_sample" if row.get("mask_sample") is True else "",
        details={"nemo_row": row, "tools": request.get("tools") or response.get("tools")},
    )


def _task_key(row: Fields, request: Fields) -> str | None:
    if index := as_name(row.get("_ng_task_index")):
        return index
    own = as_name(first_of(as_object(request.get("metadata")) | row, *_TASK_KEYS))
    # An environment's key may name a whole problem set, so the prompts must be equal too.
    return own and f"{own}.{digest(ascii(request.get('input')))[:6]}"


def _items(value: object, role: str) -> list[Fields]:
    entries = value if isinstance(value, list) else [value] if value else []
    return [item if isinstance(item, dict) else {"role": role, "content": item} for item in entries]


def _last_snapshot(output: Any) -> Any:
    """Some environments write the whole conversation again after every turn."""
    if isinstance(output, list) and output and all(isinstance(item, list) for item in output):
        return next((snapshot for snapshot in reversed(output) if snapshot), [])
    return output


def _repeats(episode: list[Fields], prompt: list[Fields]) -> bool:
    def said(items: list[Fields]) -> list[tuple[str, str]]:
        return [(role_of(item), content_text(item.get("content"))) for item in items]

    opens_with_prompt = bool(prompt) and role_of(prompt[0]) in ("system", "user")
    return opens_with_prompt and said(episode[: len(prompt)]) == said(prompt)


def _add_prompt_item(transcript: Transcript, item: Fields) -> None:
    if "role" in item:
        add_context(transcript, item)
    elif "output" in item:
        transcript.hear("tool", content_text(item["output"]))
    elif item.get("type") == "function_call":
        add_context(transcript, {"role": "assistant", "function_call": item})


def _add_episode(transcript: Transcript, items: list[Fields]) -> None:
    seen: list[int] = []
    for message in responses.translate_all(items):
        add_message(transcript, message)
        if role_of(message) == "assistant" and transcript.turns:
            ids = message.get("prompt_token_ids"), message.get("generation_token_ids")
            _add_tokens(transcript.turns[-1], token_details(*ids, seen))


def _add_tokens(turn: Turn, tokens: Fields) -> None:
    for key, value in tokens.items():
        turn.details[key] = turn.details[key] + value if key in turn.details else value
