"""The traces of verifiers from version 1: messages as the nodes of a graph, and named rewards."""

from collections.abc import Iterator
from typing import Any

from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.formats.endings import is_harness_fault
from rl_reward_pipeline.sources.messages import read_chat
from rl_reward_pipeline.sources.values import (
    Fields,
    as_name,
    as_object,
    as_text,
    dig,
    first_of,
    objects_in,
    parse_outcome,
)

name, version = "verifiers_trace", 1


def recognises(record: Any) -> bool:
    keys = as_object(record).keys()
    return keys >= {"nodes", "task"} and not keys.isdisjoint({"rewards", "verifiers"})


def read(trace: Fields, origin: Origin) -> Iterator[Draft]:
    messages = [
        as_object(node.get("message")) | {"weight": 1 if node.get("sampled") else 0}
        for node in objects_in(trace["nodes"])
    ]
    errors = [] if trace.get("ok") else objects_in(trace.get("errors"))
    error = (
        ": ".join(as_text(errors[-1].get(key)) for key in ("type", "message")) if errors else None
    )
    yield Draft(
        name,
        read_chat(messages).transcript,
        id=as_name(trace.get("id")),
        task_id=as_name(first_of(as_object(trace["task"]), "key", "hash")),
        outcome=_reward(as_object(trace.get("rewards")), origin.source.outcome_name),
        outcome_field="rewards",
        agent=as_name(dig(trace, "agent", "name")),
        error=error,
        harness_failed=is_harness_fault(error),
        details={"tools": trace.get("tools")},
    )


def _reward(rewards: Fields, wanted: str | None) -> Any:
    """Their weighted sum, as verifiers works it out."""
    if wanted in rewards:
        return dig(rewards, wanted, "score")
    pairs = [
        (parse_outcome(one.get("score")), parse_outcome(one.get("weight", 1)))
        for one in objects_in(list(rewards.values()))
    ]
    weighted = [score * (weight or 0) for score, weight in pairs if score is not None]
    return sum(weighted) if weighted else None
