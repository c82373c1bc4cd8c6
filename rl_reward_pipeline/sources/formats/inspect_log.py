"""Inspect's logs: a `.json` document, or an `.eval` archive with one member a sample."""

import sys
import zlib
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.dialects.plain import role_of
from rl_reward_pipeline.sources.dialects.translation import as_chat
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.formats.several import each_run
from rl_reward_pipeline.sources.messages import add_context, add_message
from rl_reward_pipeline.sources.outcomes import server_fault
from rl_reward_pipeline.sources.records import MAX_RECORD_BYTES, BadRecord, Record, decode_record
from rl_reward_pipeline.sources.transcript import Transcript
from rl_reward_pipeline.sources.unpacking import check_unpacked_size
from rl_reward_pipeline.sources.values import (
    Fields,
    as_name,
    as_object,
    as_text,
    choose_outcome,
    dig,
    objects_in,
)

if sys.version_info >= (3, 14):
    import zipfile

    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError, zipfile
name, version = "inspect", 1


_LETTERS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_COMMAND_TOOLS = ("bash", "python", "bash_session")
_ATTACHMENT = "attachment://"
_NO_SAMPLES = "the Inspect log holds no samples; run the evaluation with log_samples"
_HEADERS = ("header.json", "_journal/start.json")  # a running evaluation has only the second


def recognises(record: Any) -> bool:
    return "task" in as_object(dig(record, "eval")) and "version" in record


def read(log: Fields, origin: Origin) -> Iterator[Draft | DataError]:
    samples = objects_in(log.get("samples"))
    if not samples:
        raise DataError(_NO_SAMPLES)
    wanted = origin.source.outcome_name
    return each_run(samples, "sample", lambda sample: _draft(sample, log, wanted))


def archive_records(path: Path) -> Iterator[Record | BadRecord]:
    """Each sample of an `.eval` file as a log of its own."""
    try:
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
            check_unpacked_size(unpacked, path.stat().st_size)
            names = dict.fromkeys(archive.namelist())  # a retried sample is written again
            header = next((_member(archive, name) for name in _HEADERS if name in names), None)
            if not isinstance(header, Record):
                raise DataError("unknown format: the ZIP file has no header of an Inspect log")
            samples = [name for name in names if fnmatchcase(name, "samples/*.json")]
            if not samples:
                raise DataError(_NO_SAMPLES)
            for name in samples:
                sample = _member(archive, name)
                if isinstance(sample, Record):
                    yield Record(None, as_object(header.value) | {"samples": [sample.value]})
                else:
                    yield BadRecord(None, f"{name}: {sample.cause}", sample.text)
    except DataError:
        raise
    except (zipfile.BadZipFile, ZstdError, zlib.error, RuntimeError, ValueError) as error:
        raise DataError(f"the archive is damaged or incomplete: {error}") from None


def _member(archive: zipfile.ZipFile, name: str) -> Record | BadRecord:
    with archive.open(name) as member:
        return decode_record(member.read(MAX_RECORD_BYTES + 3), None)


def _draft(sample: Fields, log: Fields, wanted: str | None) -> Draft:
    sample_id, events = as_name(sample.get("id")), objects_in(sample.get("events"))
    last_event = events[-1].get("timestamp") if events else None
    error = as_name(dig(sample, "error", "message"))
    outcome = _outcome(as_object(sample.get("scores")), wanted)
    draft = Draft(
        name,
        _transcript(sample, _exit_codes(events)),
        key=f"{sample_id}-{as_name(sample.get('epoch')) or 1}",
        task_id=f"{as_text(log['eval']['task'])}/{sample_id}",
        outcome=outcome,
        outcome_field="scores",
        agent=as_name(log["eval"].get("model")),
        finished_at=sample.get("completed_at") or last_event or dig(log, "stats", "completed_at"),
        error=error,
        # With score_on_error, a sample that raised is graded on what it had done.
        harness_failed=bool(sample.get("error"))
        and (outcome is None or bool(server_fault({"error": error}))),
        aliases=(sample_id,),
    )
    if sample.get("invalidation"):
        draft.outcome, draft.excluded = None, "the sample was invalidated"
        draft.transcript.passed_over["scores of invalidated samples"] += 1
    return draft


def _transcript(sample: Fields, exit_codes: dict[str | None, int]) -> Transcript:
    transcript = Transcript()
    messages = _resolved(sample.get("messages") or [], as_object(sample.get("attachments")))
    given = len(objects_in(sample.get("input")))
    for index, message in enumerate(as_chat(messages)[0]):
        source = message.get("source")
        if source == "input" or (index < given and source is None):
            add_context(transcript, message)
        elif role_of(message) == "tool":
            # Inspect states every tool error, but a command that fails is none to it.
            code = exit_codes.get(as_name(message.get("tool_call_id")))
            is_open = code is None and message.get("function") in _COMMAND_TOOLS
            add_message(transcript, message | {"is_error": None if is_open else bool(code)})
        else:
            add_message(transcript, message)
    return transcript


def _exit_codes(events: list[Fields]) -> dict[str | None, int]:
    """By call: the code of the last command in the tool's span, or in older logs its event."""

    def codes(within: list[Fields]) -> dict[str | None, int]:
        return {
            as_name(event.get("span_id")): event["result"]
            for event in within
            if event.get("event") == "sandbox"
            and event.get("action") == "exec"
            and type(event.get("result")) is int
        }

    by_span, by_call = codes(events), {}
    for event in events:
        if event.get("event") == "tool":
            span, nested = as_name(event.get("span_id")), codes(objects_in(event.get("events")))
            for code in [by_span[span]] if span and span in by_span else nested.values():
                by_call[as_name(event.get("id"))] = code
    return by_call


def _outcome(scores: Fields, wanted: str | None) -> Any:
    values: Fields = {}
    for scorer, score in scores.items():
        value = dig(score, "value")
        parts = {f"{scorer}.{name}": part for name, part in as_object(value).items()}
        values |= parts or {scorer: value}
    value = choose_outcome(values, wanted, "scorers")
    if value != value:  # NaN is Inspect's mark for a sample that it could not score
        return None
    return _LETTERS.get(value, value) if isinstance(value, str) else value


def _resolved(value: Any, attachments: Fields) -> Any:
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return attachments.get(value.removeprefix(_ATTACHMENT), value)
    if isinstance(value, dict):
        return {key: _resolved(item, attachments) for key, item in value.items()}
    return [_resolved(item, attachments) for item in value] if isinstance(value, list) else value
