"""Harbor's ATIF: one document a run, with continuations and sub-agents."""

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
from rl_reward_pipeline.sources.formats import harbor
from rl_reward_pipeline.sources.formats.related import document_in
from rl_reward_pipeline.sources.messages import (
    extend_turn,
    note_token_count,
    token_details,
)
from rl_reward_pipeline.sources.records import (
    MAX_RECORD_BYTES,
)
from rl_reward_pipeline.sources.transcript import Transcript
from rl_reward_pipeline.sources.values import (
    Fields,
    as_flag,
    as_name,
    as_object,
    as_text,
    dig,
    first_of,
    objects_in,
    quoted,
)

name, version = "atif", 1


_REFERENCE = re.compile(rb'"(?:continued_trajectory_ref|trajectory_path)"\s*:\s*"([^"]{1,255})"')


def recognises(record: Any) -> bool:
    return as_text(dig(record, "schema_version")).startswith("ATIF")


def read(document: Fields, origin: Origin) -> Iterator[Draft]:
    if origin.folder and _is_part_of_another(origin.path):
        return
    episode = _Episode(origin)
    episode.add(document, origin.path)
    draft = Draft(
        name,
        episode.transcript,
        key=as_name(document.get("trajectory_id")) or "",
        agent=as_name(dig(document, "agent", "name")),
        finished_at=episode.last_time,
        aliases=(as_name(document.get("trajectory_id")), as_name(document.get("session_id"))),
        details={"tools": dig(document, "agent", "tool_definitions")},
        record=document,
    )
    harbor.add_trial_result(draft, origin)
    yield draft


def companions(paths: list[Path]) -> dict[Path, list[Path]]:
    """By name alone, the files that may be read with each: results, and `NAME.PART.json`."""
    by_folder: dict[Path, list[Path]] = defaultdict(list)
    for path in paths:
        if ".json" in path.suffixes:
            by_folder[path.parent].append(path)
    found: dict[Path, list[Path]] = {}
    for folder, documents in by_folder.items():
        parts: dict[str, list[Path]] = defaultdict(list)
        for sibling in sorted(folder.glob("*.*.json")):
            parts[sibling.name.partition(".")[0]].append(sibling)
        result = harbor.result_path(documents[0])
        found |= {path: [result, *parts.get(path.name.partition(".")[0], ())] for path in documents}
    return found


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
            self.add(document_in(continued), continued, subagent)

    def _add_referenced(self, reference: Fields, embedded: list[Fields], path: Path) -> None:
        wanted = reference.get("trajectory_id")
        child = next((one for one in embedded if wanted and one.get("trajectory_id") == wanted), {})
        if child:
            embedded.remove(child)
            self._add_subagent(child, path)
        elif file := self._locate(reference.get("trajectory_path"), path):
            self._add_subagent(document_in(file), file)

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
            for result in objects_in(dig(step, "observation", "results")):
                self.transcript.passed_over["results of the harness's own steps"] += (
                    "content" in result
                )
        else:
            self.transcript.passed_over["prompts of sub-agents"] += 1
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
