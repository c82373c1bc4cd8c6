"""LangSmith's runs, as a query returns them or as the SDK sends them, in a post and a patch."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.dialects.payloads import request_messages, response_messages
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.formats.endings import take_outcome
from rl_reward_pipeline.sources.formats.native import task_in
from rl_reward_pipeline.sources.formats.several import each_run
from rl_reward_pipeline.sources.formats.traces import Span, read_trace, with_steps
from rl_reward_pipeline.sources.values import (
    Fields,
    as_name,
    as_object,
    as_text,
    dig,
    first_of,
    objects_in,
    parse_time,
)

name, version = "langsmith", 1

_RUN_TYPES = ("llm", "tool", "chain", "retriever", "embedding", "prompt", "parser")
_NO_STEPS = "no run of the type llm has outputs; export whole traces, with inputs and outputs"


def recognises(record: Any) -> bool:
    fields = as_object(record)
    is_run = fields.get("run_type") in _RUN_TYPES or "dotted_order" in fields
    return is_run and "messages" not in fields


def read(records: list[Fields], origin: Origin) -> Iterator[Draft | DataError]:
    runs: dict[object, Fields] = defaultdict(dict)
    for record in records:
        for run in _with_children(record):
            stated = {key: value for key, value in run.items() if value not in (None, {}, "")}
            runs[as_name(first_of(run, "id", "run_id")) or len(runs)] |= stated
    traces: dict[str, list[Fields]] = defaultdict(list)
    for run in sorted(
        runs.values(), key=lambda run: as_text(first_of(run, "dotted_order", "start_time"))
    ):
        traces[as_name(run.get("trace_id")) or _root_id(run, runs)].append(run)
    spans = {key: list(map(_span, own)) for key, own in traces.items()}

    def draft(key: str) -> Draft:
        return _described(read_trace(name, key, spans[key]), traces[key], origin)

    return each_run(with_steps(spans, origin, _NO_STEPS), "trace", draft)


def _with_children(run: Fields) -> Iterator[Fields]:
    yield run
    for child in objects_in(run.get("child_runs")):
        yield from _with_children({"parent_run_id": run.get("id")} | child)


def _root_id(run: Fields, runs: dict[object, Fields]) -> str:
    for _ in range(200):
        run = runs.get(as_name(run.get("parent_run_id")), run)
    return as_text(first_of(run, "parent_run_id", "id", "run_id"))


def _span(run: Fields) -> Span:
    kind, outputs = run.get("run_type"), run.get("outputs")
    metadata = _metadata(run)
    span = Span(
        as_name(first_of(run, "id", "run_id")),
        as_name(run.get("parent_run_id")),
        "model" if kind == "llm" else "tool" if kind == "tool" else "other",
        as_text(run.get("name")),
        agent=as_name(metadata.get("lc_agent_name")),
        failed=bool(run.get("error")) or None,  # a success says only that nothing was raised
        error=as_text(run.get("error")),
    )
    if kind == "llm":
        span.prompt = request_messages(run.get("inputs"))
        span.reply = response_messages(outputs)
        span.model, span.tokens = (
            as_name(metadata.get("ls_model_name")),
            run.get("completion_tokens"),
        )
    elif kind == "tool":
        span.call_id, span.arguments = as_name(dig(run, "extra", "tool_call_id")), run.get("inputs")
        span.output = as_object(outputs).get("output", outputs)
    return span


def _metadata(run: Fields) -> Fields:
    return as_object(dig(run, "extra", "metadata") or run.get("metadata"))


def _described(draft: Draft, runs: list[Fields], origin: Origin) -> Draft:
    root = runs[0]
    ends = [end for run in runs if (end := parse_time(run.get("end_time")))]
    draft.id = draft.key
    draft.finished_at = max(ends).isoformat() if ends else None
    draft.task_id = task_in(_metadata(root)) or as_name(root.get("reference_example_id"))
    draft.record = {"metadata": _metadata(root)}
    feedback = as_object(root.get("feedback_stats"))
    scores = {key: dig(stats, "avg") for key, stats in feedback.items()}
    take_outcome(draft, scores, origin.source.outcome_name)
    return draft
