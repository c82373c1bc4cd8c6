"""SWE-agent runs as rows of a table: turns of `role` and `text`, and the outcome in `target`."""

from collections.abc import Iterator
from typing import Any

from rl_reward_pipeline.sources.dialects.plain import role_of
from rl_reward_pipeline.sources.dialects.text_calls import code_blocks
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.formats import swe_agent
from rl_reward_pipeline.sources.transcript import Transcript
from rl_reward_pipeline.sources.values import (
    Fields,
    as_name,
    as_object,
    as_text,
    first_of,
    objects_in,
)

name, version = "nebius", 1


def recognises(record: Any) -> bool:
    fields = as_object(record)
    turns = objects_in(fields.get("trajectory")) if "instance_id" in fields else []
    return bool(turns) and turns[0].keys() >= {"role", "text"}


def read(row: Fields, origin: Origin) -> Iterator[Draft]:
    transcript = Transcript()
    for entry in objects_in(row["trajectory"]):
        role, words = role_of(entry), as_text(first_of(entry, "text", "system_prompt"))
        if role == "assistant":
            turn = transcript.begin_turn()
            # The harness runs the last block of code.
            start, _, action = next(reversed(code_blocks(words)), (None, "", ""))
            turn.texts.append(words[:start].strip())
            swe_agent.add_action(transcript, turn, action)
        elif role == "user" and transcript.turns:
            transcript.answer(None, words)
        else:
            transcript.hear(role, words)
    draft = Draft(name, transcript, task_id=as_name(row["instance_id"]), record=row)
    if isinstance(row.get("target"), bool):
        draft.outcome, draft.outcome_field = row["target"], "target"
    draft.agent = as_name(row.get("model_name"))
    swe_agent.note_ending(draft, row.get("exit_status"))
    yield draft
