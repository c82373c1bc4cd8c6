"""OpenAI's batch files for /v1/chat/completions: requests going out, and replies coming in."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import msgspec

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.files import atomic_path
from rl_reward_pipeline.llm.completions import ServerError, read_completion
from rl_reward_pipeline.llm.faults import fault_of
from rl_reward_pipeline.llm.prompts import NoAnswerError, Prompt

MOST_REQUESTS = 50_000
MOST_BYTES = 200_000_000
# A batch cannot learn from a refusal, so it leaves out what reasoning models refuse.
_AVOIDED = frozenset({"max_tokens", "temperature"})


def write_requests(
    path: Path, prompts: Iterable[tuple[str, Prompt]], model: str, reply_tokens: int
) -> list[Path]:
    """Each prompt under its `custom_id`. Past the service's limits come NAME-2, NAME-3, ..."""
    lines = (_request_line(name, prompt, model, reply_tokens) for name, prompt in prompts)
    line, written = next(lines, None), []
    with ExitStack() as finish_together:
        for number in count(1):
            written.append(path if number == 1 else path.with_stem(f"{path.stem}-{number}"))
            with finish_together.enter_context(atomic_path(written[-1])).open("wb") as file:
                for _ in range(MOST_REQUESTS):
                    if line is None or (file.tell() and file.tell() + len(line) > MOST_BYTES):
                        break
                    file.write(line)
                    line = next(lines, None)
            if line is None:
                break
    return written


def _request_line(custom_id: str, prompt: Prompt, model: str, reply_tokens: int) -> bytes:
    body = prompt.request_body(model, reply_tokens, _AVOIDED)
    request = {"custom_id": custom_id, "method": "POST", "url": "/v1/chat/completions"}
    line = msgspec.json.encode(request | {"body": body})
    for separator in "\x85\u2028\u2029":  # some readers end a line at these
        line = line.replace(separator.encode(), f"\\u{ord(separator):04x}".encode())
    return line + b"\n"


class _Response(msgspec.Struct):
    status_code: int = 200
    body: Any = None


class _Line(msgspec.Struct):
    custom_id: str
    response: _Response | None = None
    error: Any = None
    method: str | None = None  # only a request has one


@dataclass(frozen=True, slots=True)
class BatchReply:
    place: str  # the file and the line
    custom_id: str | None  # None where the line cannot be read
    text: str | NoAnswerError
    model: str | None = None


def read_replies(path: Path) -> Iterator[BatchReply]:
    """One for each line of an output or error file. A bad line costs only itself."""
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            for number, line in enumerate(file, start=1):
                if line.strip():
                    yield _reply(f"{path}:{number}", line)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from None


def _reply(place: str, text: str) -> BatchReply:
    try:
        line = msgspec.json.decode(text, type=_Line, strict=False)
    except (msgspec.MsgspecError, RecursionError):
        problem = "the line is not a JSON object in UTF-8 with a custom_id and a response"
        return BatchReply(place, None, NoAnswerError(problem))
    if line.method and line.response is None:
        raise UsageError(f"{place} is a request. Give the file of replies that the service made.")
    try:
        if line.error or line.response is None:
            raise ServerError(200, line.error or "no response")
        body = msgspec.json.encode(line.response.body)
        completion = read_completion(body, line.response.status_code)
        return BatchReply(place, line.custom_id, completion.finished_text(), completion.model)
    except ServerError as error:
        problem = f"the batch service {fault_of(error).reason}"
        return BatchReply(place, line.custom_id, NoAnswerError(problem))
    except NoAnswerError as failure:
        return BatchReply(place, line.custom_id, failure)
