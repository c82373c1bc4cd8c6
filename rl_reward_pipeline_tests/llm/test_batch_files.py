import json

import pytest

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.llm import batch_files
from rl_reward_pipeline.llm.batch_files import read_replies, write_requests
from rl_reward_pipeline.llm.prompts import Prompt, closed_object
from rl_reward_pipeline_tests.llm.fake_server import batch_line, completion, refusal

TURNS = [{"role": "system", "content": "Rules."}, {"role": "user", "content": "é\u2028\x85"}]
PROMPTS = [(f"run-{number}", Prompt(TURNS, "reply", closed_object())) for number in range(5)]


def test_a_request_is_one_that_openais_own_types_accept(tmp_path):
    from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
    from pydantic import TypeAdapter

    (file,) = write_requests(tmp_path / "out.jsonl", PROMPTS[:1], "strong", 100)
    (line,) = map(json.loads, file.read_text().splitlines())
    assert (line["method"], line["url"]) == ("POST", "/v1/chat/completions")
    adapter = TypeAdapter(CompletionCreateParamsNonStreaming)
    body = adapter.validate_python(line["body"])
    assert {**body, "messages": list(body["messages"])} == line["body"]
    assert line["body"]["messages"] == TURNS


@pytest.mark.parametrize("limit", ["MOST_REQUESTS", "MOST_BYTES"])
def test_files_are_split_at_the_services_limits(tmp_path, monkeypatch, limit):
    (whole,) = write_requests(tmp_path / "whole.jsonl", PROMPTS, "strong", 100)
    two_lines = whole.stat().st_size * 2 // 5
    monkeypatch.setattr(batch_files, limit, 2 if limit == "MOST_REQUESTS" else two_lines)
    files = write_requests(tmp_path / "out.jsonl", PROMPTS, "strong", 100)
    assert [file.name for file in files] == ["out.jsonl", "out-2.jsonl", "out-3.jsonl"]
    assert b"".join(file.read_bytes() for file in files) == whole.read_bytes()


def test_a_bad_line_costs_only_itself(tmp_path):
    expired = {"custom_id": "b", "response": None, "error": {"code": "x", "message": "Expired"}}
    lines = [
        batch_line("a", refusal(500, "Broke")),
        json.dumps(expired),
        '{"custom_id": "cut o',
        "",
        batch_line("c", completion("half", "length")),
        batch_line("d", completion("fine")),
    ]
    file = tmp_path / "in.jsonl"
    file.write_text("\r\n".join(lines), encoding="utf-8-sig")
    replies = list(read_replies(file))
    assert [reply.custom_id for reply in replies] == ["a", "b", None, "c", "d"]
    for reply, words in zip(replies, ["Broke", "Expired", "JSON", "cut off", "fine"], strict=True):
        assert words in str(reply.text)
    assert replies[2].place.endswith("in.jsonl:3")


def test_the_requests_given_as_replies_or_a_missing_file_are_refused(tmp_path):
    (file,) = write_requests(tmp_path / "out.jsonl", PROMPTS, "strong", 100)
    with pytest.raises(UsageError, match="is a request"):
        list(read_replies(file))
    with pytest.raises(UsageError, match="No such file"):
        list(read_replies(tmp_path / "missing"))
