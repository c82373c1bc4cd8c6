"""Harbor's ATIF: one document a run, with continuations, sub-agents and a `result.json`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.dialects.plain import content_text
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.messages import (
    extend_turn,
    note_token_count,
    token_details,
)
from rl_reward_pipeline.sources.records import (
    MAX_RECORD_BYTES,
    BadRecord,
    Record,
    read_records,
)
from rl_reward_pipeline.sources.transcript import Transcript
from rl_reward_pipeline.sources.values import (
    Fields,
    as_flag,
    as_name,
    as_object,
    as_text,
    choose_outcome,
    dig,
    first_of,
    objects_in,
    quoted,
)

name, version = "atif", 1


_REFERENCE = re.compile(rb'"(?:continued_trajectory_ref|trajectory_path)"\s*:\s*"([^"]{1,255})"')
# The agent used up its own time or context, and the verifier then judged what it had done.
_AGENT_FAULTS = ("AgentTimeoutError", "ContextLengthExceededError", "OutputLengthExceededError")


def recognises(record: Any) -> bool:
    return as_text(dig(record, "schema_version")).startswith("ATIF")


def read(document: Fields, origin: Origin) -> Iterator[Draft]:
    if origin.folder and _is_part_of_another(origin.path):
        return
    episode = _Episode(origin)
    episode.add(document, origin.path)
    result = _trial_result(origin.path)
    rewards = as_object(dig(result, "verifier_result", "rewards"))
    wanted = origin.source.outcome_name or ("reward" if "reward" in rewards else None)
    is_valid = _has_valid_reward(result)
    exception = as_name(dig(result, "exception_info", "exception_type"))
    names = document.get("trajectory_id"), result.get("trial_name"), document.get("session_id")
    yield Draft(
        name,
        episode.transcript,
        key=as_name(document.get("trajectory_id")) or "",
        task_id=as_name(result.get("task_name")),
        outcome=None if is_valid is False else choose_outcome(rewards, wanted, "rewards"),
        outcome_field="verifier_result.rewards",
        record=document,
        agent=as_name(dig(document, "agent", "name")),
        finished_at=result.get("finished_at") or episode.last_time,
        error=exception,
        harness_failed=not is_valid
        if is_valid is not None
        else bool(result.get("exception_info")) and exception not in _AGENT_FAULTS,
        aliases=tuple(map(as_name, names)),
        details={"tools": dig(document, "agent", "tool_definitions")},
    )


def companions(paths: list[Path]) -> dict[Path, list[Path]]:
    """By name alone, the files that may be read with each: results, and `NAME.PART.json`."""
    parts: dict[tuple[Path, str], list[Path]] = defaultdict(list)
    documents = [path for path in paths if ".json" in path.suffixes]
    for folder in {path.parent for path in documents}:
        for sibling in sorted(folder.glob("*.*.json")):
            parts[folder, sibling.name.partition(".")[0]].append(sibling)
    return {
        path: [_result_path(path), *parts.get((path.parent, path.name.partition(".")[0]), ())]
        for path in documents
    }


def is_trial_result(record: Any) -> bool:
    return {"trial_name", "verifier_result"} <= as_object(record).keys()


def _result_path(path: Path) -> Path:
    """A trial keeps `agent/` in its own folder, or one for each step under `steps/NAME/`."""
    folder = path.parent.parent if path.parent.name == "agent" else path.parent
    return (folder.parent.parent if _step_name(path) else folder) / "result.json"


def _step_name(path: Path) -> str | None:
    return path.parts[-3] if path.match("steps/*/agent/*") else None


def _trial_result(path: Path) -> Fields:
    file = _result_path(path)
    is_own = path.name.startswith("trajectory.") and file.is_file()
    result = _document(file) if is_own and file.resolve().parent == file.parent.resolve() else {}
    for own in objects_in(result.get("step_results")):
        if (step := _step_name(path)) and own.get("step_name") == step:
            # Each step has an instruction and a verifier of its own, so it is a task.
            task = f"{as_text(result.get('task_name'))}/{step}"
            is_last = own is result["step_results"][-1]
            shared = result if is_last else {"trial_name": result.get("trial_name")}
            stated = {key: value for key, value in own.items() if value is not None}
            return shared | stated | {"task_name": task}
    return result


def _has_valid_reward(result: Fields) -> bool | None:
    """Newer versions say whether a trial's reward counts, whatever was raised in it."""
    by_policy = dig(result, "exception_info", "policy", "has_valid_reward")
    return as_flag(result.get("reward_valid", by_policy))


def _document(path: Path) -> Fields:
    try:
        record = next(read_records(path), None)
    except DataError as error:
        record = BadRecord(None, str(error))
    if isinstance(record, Record):
        return as_object(record.value)
    raise DataError(
        f"{path.name}, which belongs to it: {record.cause if record else 'it is empty'}"
    )


def _is_part_of_another(path: Path) -> bool:
    referrers = _referrers(path.parent, path.parent.stat().st_mtime_ns)
    chain = [path.name]
    while (referrer := referrers.get(chain[-1])) and referrer not in chain:
        chain.append(referrer)
    # Files that refer to each other in a ring are read from the first by name.
    return path.name != min(chain) if referrer == path.name else len(chain) > 1


@lru_cache(maxsize=4)  # every document of a folder asks
def _referrers(folder: Path, modified: int) -> dict[str, str]:
    referrers = {}
    for path in folder.glob("*.json"):
        with suppress(OSError):
            if path.is_file() and not path.is_symlink() and path.stat().st_size <= MAX_RECORD_BYTES:
                for name in _REFERENCE.findall(path.read_bytes()):
                    referrers[name.decode(errors="replace").removeprefix("./")] = path.name
    return referrers


class _Episode:
    """The steps of a document and of all that it refers to, each once."""

    def __init__(self, origin: Origin) -> None:
        self.transcript = Transcript()
        self.last_time: Any = None
        self._folder = (origin.folder or origin.path.parent).resolve()
        self._visited = {origin.path.resolve()}
        self._tokens: list[int] = []

    def add(self, document: Fields, path: Path, subagent: str | None = None) -> None:
        if not isinstance(document.get("steps"), list):
            raise DataError("the ATIF document has no list of steps")
        embedded = objects_in(document.get("subagent_trajectories"))
        previous: Fields = {}
        for step in objects_in(document["steps"]):
            self._add_step(step, previous, subagent)
            previous = step
            for result in objects_in(dig(step, "observation", "results")):
                for reference in objects_in(result.get("subagent_trajectory_ref")):
                    self._add_referenced(reference, embedded, path)
        for child in embedded:
            self._add_subagent(child, path)
        if continued := self._locate(document.get("continued_trajectory_ref"), path):
            self.add(_document(continued), continued, subagent)

    def _add_referenced(self, reference: Fields, embedded: list[Fields], path: Path) -> None:
        wanted = reference.get("trajectory_id")
        child = next((one for one in embedded if wanted and one.get("trajectory_id") == wanted), {})
        if child:
            embedded.remove(child)
            self._add_subagent(child, path)
        elif file := self._locate(reference.get("trajectory_path"), path):
            self._add_subagent(_document(file), file)

    def _add_subagent(self, document: Fields, path: Path) -> None:
        self.add(document, path, as_name(dig(document, "agent", "name")) or "subagent")

    def _locate(self, reference: object, referrer: Path) -> Path | None:
        """None for a URL, or a file that is missing, already read, or outside the source."""
        if not isinstance(reference, str):
            return None
        try:
            path = (referrer.parent / reference).resolve()
            usable = path.is_relative_to(self._folder) and path.is_file()
        except (OSError, ValueError, RuntimeError):
            raise DataError(f"the reference {quoted(reference)} is not a file name") from None
        if not usable:
            self.transcript.passed_over["referenced files that are missing or out of reach"] += 1
        if not usable or path in self._visited:
            return None
        self._visited.add(path)
        return path

    def _add_step(self, step: Fields, previous: Fields, subagent: str | None) -> None:
        source, text = as_text(step.get("source")), content_text(step.get("message"))
        if step.get("is_copied_context"):
            if not self.transcript.turns:  # otherwise it repeats what was read already
                self.transcript.hear("assistant" if source == "agent" else source, text)
        elif source == "agent":
            self._add_reply(step, previous, subagent)
        elif subagent is None:
            self.transcript.hear(source, text)
        self.last_time = step.get("timestamp") or self.last_time

    def _add_reply(self, step: Fields, previous: Fields, subagent: str | None) -> None:
        if not _says_something(step):
            return
        transcript = self.transcript
        subagent = subagent or ("subagent" if dig(step, "extra", "is_sidechain") else None)
        turn = (
            transcript.turns[-1] if _continues(step, previous) else transcript.begin_turn(subagent)
        )
        message = {"content": step.get("message"), "tool_calls": step.get("tool_calls")}
        extend_turn(transcript, turn, message)
        if (thought := as_text(step.get("reasoning_content"))) not in turn.thoughts:
            turn.thoughts.append(thought)
        metrics = as_object(step.get("metrics"))
        ids = metrics.get("prompt_token_ids"), metrics.get("completion_token_ids")
        turn.details |= token_details(*ids, self._tokens)
        note_token_count(turn, metrics.get("completion_tokens"))
        failed = as_flag(dig(step, "extra", "tool_result_is_error"))
        for result in objects_in(dig(step, "observation", "results")):
            call_id = as_name(result.get("source_call_id"))
            flag = _error_flag(as_object(result.get("extra")))
            content = content_text(result.get("content"))
            transcript.answer(call_id, content, failed if flag is None else flag)


def _error_flag(extra: Fields) -> bool | None:
    flag = as_flag(first_of(extra, "tool_result_is_error", "is_error"))
    code = first_of(extra, "exit_code", "return_code", "returncode")
    return (flag or code != 0) if type(code) is int else flag


def _says_something(step: Fields) -> bool:
    said = ("message", "reasoning_content", "tool_calls", "observation")
    return step.get("source") == "agent" and any(step.get(key) for key in said)


def _continues(step: Fields, previous: Fields) -> bool:
    """Converters split a reply into steps of one moment, and count its tokens on the first."""
    same_moment = bool(step.get("timestamp")) and step["timestamp"] == previous.get("timestamp")
    was_read = _says_something(previous) and not previous.get("is_copied_context")
    is_piece = not previous.get("observation") or (
        bool(step.get("reasoning_content") or step.get("extra")) and "metrics" not in previous
    )
    return same_moment and was_read and is_piece and not step.get("metrics")
