"""AutoGen from version 0.4: `source` and `type`, with calls and results as lists in `content`."""

from collections.abc import Iterable, Iterator

from rl_reward_pipeline.sources.dialects import plain
from rl_reward_pipeline.sources.values import Fields, as_object, as_text, objects_in, quoted

name = "autogen"

_RESULTS = ("FunctionExecutionResultMessage", "ToolCallExecutionEvent")
_CALLS = ("AssistantMessage", "ToolCallRequestEvent")
_HEARD = {"SystemMessage": "system", "UserMessage": "user"}
_SPOKEN = ("TextMessage", "MultiModalMessage", "HandoffMessage", "StructuredMessage")
_PEOPLE = ("user", "user_proxy", "human")


def recognises(message: Fields) -> bool:
    kind = message.get("type")
    if not isinstance(kind, str) or message.get("role") is not None:
        return False
    has_source = "source" in message and kind.partition("[")[0].endswith(("Message", "Event"))
    return has_source or kind in (*_RESULTS, "SystemMessage")


def translate_all(messages: Iterable[Fields]) -> Iterator[Fields]:
    thinking = False  # a thought is an event of its own, before what it leads to
    for message in messages:
        for one in _messages(message) if recognises(message) else [message]:
            yield one | {plain.JOINS: thinking}
        thinking = message.get("type") == "ThoughtEvent"


def _messages(message: Fields) -> Iterator[Fields]:
    kind, source = message["type"].partition("[")[0], message.get("source")
    content = message.get("content")
    if kind in _RESULTS:
        for one in objects_in(content):
            failed = one.get("is_error") is True or None
            yield plain.result(one.get("call_id"), one.get("name"), one.get("content"), failed)
    elif kind == "CodeExecutionEvent":
        ran = as_object(message.get("result"))
        yield plain.result(None, None, ran.get("output"), bool(ran.get("exit_code")))
    elif kind == "ThoughtEvent":
        yield plain.said("assistant", [plain.thought(content)], source)
    elif kind in _HEARD or (kind in _SPOKEN and as_text(source).lower() in _PEOPLE):
        yield plain.said(_HEARD.get(kind, "user"), content)
    elif kind in (*_CALLS, *_SPOKEN, "CodeGenerationEvent"):
        calls = objects_in(content) if kind in _CALLS else []
        calls += [
            {"name": block.get("language"), "arguments": {"code": block.get("code")}}
            for block in objects_in(message.get("code_blocks"))
        ]
        words = None if calls and kind in _CALLS else content
        written = {"tool_calls": calls, "reasoning_content": message.get("thought")}
        yield plain.said("assistant", words, source) | written
    else:  # a summary repeats the results, and the rest is the team's bookkeeping
        yield plain.passed_over(f"messages of the type {quoted(kind)}")
