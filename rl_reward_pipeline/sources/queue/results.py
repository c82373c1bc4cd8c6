"""The entries of a result's `steps_executed`, each of which has keys of its own."""

from dataclasses import dataclass

import msgspec

from rl_reward_pipeline.core.masking import mask, mask_json
from rl_reward_pipeline.core.trajectory import StepKind
from rl_reward_pipeline.sources.queue.rows import Json

_KINDS: dict[str, StepKind] = {
    "bash": "bash",
    "sql": "sql",
    "file": "file_write",
    "search_replace": "search_replace",
}
_FETCHES = ("fetch_url", "research_topic")
_LONGEST_ROWS = 4000


@dataclass(frozen=True, slots=True)
class Entry:
    """One step's result, masked. It holds no step number and no command."""

    kind: StepKind | None  # None where the entry does not say
    name: str  # its own word for its type
    subject: str | None  # the file, address or topic
    ok: bool | None
    output: str
    warnings: tuple[str, ...]

    @property
    def is_fetch(self) -> bool:
        return self.name in _FETCHES


def entries_of(result: Json) -> list[Entry]:
    listed = result.get("steps_executed")
    if not isinstance(listed, list):
        return []
    return [_entry(values if isinstance(values, dict) else {}) for values in listed]


def _entry(values: Json) -> Entry:
    echoed = _object(values.get("step"))  # a refused step comes back whole
    name = _first_text(values, "type") or _first_text(echoed, "type")
    if not name and "filepath" in values:
        name = "search_replace"
    keys = ("filepath", "path", "url", "topic")
    subject = _first_text(values, *keys) or _first_text(echoed | _object(echoed.get("args")), *keys)
    success = values.get("success", True if values.get("checkpoint_hit") else None)
    check = _object(values.get("verification"))
    issues = check.get("issues") if isinstance(check.get("issues"), list) else None
    return Entry(
        kind=_KINDS.get(name, "tool_call") if name else None,
        name=name,
        subject=subject or None,
        ok=bool(success) if success in (True, False) else None,
        output=_output(values),
        warnings=tuple(mask(str(issue)) for issue in issues or ["the step's check failed"])
        if check.get("verified") is False
        else (),
    )


def _output(values: Json) -> str:
    parts = [_first_text(values, key) for key in ("stdout", "stderr", "error")]
    if "returncode" in values and (values["returncode"] or not any(parts)):
        parts.append(mask(f"exit code {values['returncode']}"))
    elif "result" in values and values["result"] != -1:  # the row count of any schema change
        parts.append(_rows(values["result"]))
    if values.get("checkpoint_hit"):
        parts.append("done in an earlier attempt")
    elif values.get("match_index") == -1 and values.get("success"):
        parts.append("already applied")
    return "\n".join(filter(None, parts)) or ("done" if values.get("success") else "")


def _rows(result: object) -> str:
    if isinstance(result, int):
        return f"row count {result}"
    try:
        return msgspec.json.encode(mask_json(result)).decode()[:_LONGEST_ROWS]
    except RecursionError:
        return "rows nested too deeply to show"


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _first_text(values: Json, *keys: str) -> str:
    return next((mask(values[key]) for key in keys if isinstance(values.get(key), str)), "")
