"""Items of OpenAI's Responses API, where a call and its output have no role."""

from collections.abc import Iterable, Iterator

from rl_reward_pipeline.sources.dialects import plain
from rl_reward_pipeline.sources.values import Fields, as_text, first_of, objects_in

name = "responses"

_OUTPUTS = ("_call_output", "_search_output", "_call_result")


def recognises(item: Fields) -> bool:
    if item.get("role") is not None:
        return False
    kind = as_text(item.get("type"))
    is_response = item.get("object") == "response" and "output" in item
    return kind == "reasoning" or kind.endswith(("_call", *_OUTPUTS)) or is_response


def translate_all(items: Iterable[Fields]) -> Iterator[Fields]:
    """There is no turn marker: a step is what the model wrote until something came back."""
    writing = False
    for outer in items:
        whole = outer.get("object") == "response"
        for item in objects_in(outer.get("output")) if whole else [outer]:
            for message in _messages(item):
                written = plain.role_of(message) == "assistant"
                yield message | {plain.JOINS: writing} if written else message
                writing = written or (writing and message.get("role") == plain.PASSED_OVER)


def _messages(item: Fields) -> Iterator[Fields]:
    kind, call_id = as_text(item.get("type")), first_of(item, "call_id", "callId", "tool_call_id")
    if kind.endswith(_OUTPUTS):
        failed = item.get("status") == "failed" or item.get("is_error")
        yield item | plain.result(call_id, None, first_of(item, "output", "content"), failed)
    elif item.get("role"):
        yield item
    elif kind == "reasoning":
        parts = objects_in(item.get("summary")) or objects_in(item.get("content"))
        yield item | plain.said("assistant", [plain.thought(part.get("text")) for part in parts])
    elif kind.endswith("_call"):
        yield item | plain.said("assistant", list(_call(item, call_id or item.get("id"))))
    else:
        yield item | plain.said("assistant", item.get("content", as_text(item)))


def _call(item: Fields, call_id: object) -> Iterator[Fields]:
    arguments = first_of(item, "arguments", "input", "args") or first_of(item, "action", "code")
    tool = item.get("name") or as_text(item["type"]).removesuffix("_call")
    yield plain.call(call_id, tool, arguments if arguments is not None else item.get("arguments"))
    failed = item.get("status") == "failed"
    if failed or first_of(item, "output", "error") is not None:  # a tool that the server ran
        yield {
            "type": "server_tool_result",
            "tool_use_id": call_id,
            "content": item.get("output"),
            "error": item.get("error") or failed,
        }
