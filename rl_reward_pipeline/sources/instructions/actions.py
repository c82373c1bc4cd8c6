"""One action of an instruction, and the step that stands for it."""

import msgspec

from rl_reward_pipeline.core.masking import mask
from rl_reward_pipeline.core.trajectory import Step, StepKind, ToolCall


class Action(msgspec.Struct, frozen=True):
    """Its text is as written, not yet masked.

    The parser's records are structs, which are made several times faster than frozen dataclasses.
    """

    kind: StepKind
    target: str | None
    line: int  # where its block starts, from 1
    body: str  # the command, the query, the file's content, or an edit's replacement
    search: str = ""
    title: str = ""  # the heading above it


def as_step(action: Action, agent: str | None = None) -> Step:
    """The action as a masked step of which no result is known."""
    target = mask(action.target) if action.target else None
    title, body = mask(action.title), mask(action.body)
    if action.kind == "prose":
        text = f"{title}\n{body}".strip()
        return Step(text=text, kind="prose", target=target, agent=agent)
    arguments: dict[str, str | None]
    if action.kind == "search_replace":
        arguments = {"path": target, "search": mask(action.search), "replace": body}
    elif action.kind in ("bash", "sql"):
        arguments = {"command" if action.kind == "bash" else "query": body}
    else:
        arguments = {"path": target, "content": body}
    call = ToolCall(action.kind, msgspec.json.encode(arguments).decode())
    return Step(title, calls=(call,), kind=action.kind, target=target, agent=agent)
