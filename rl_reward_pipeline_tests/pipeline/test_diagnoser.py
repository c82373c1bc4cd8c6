"""A model's diagnoses from end to end, against a server on loopback and by batch files."""

import json
import re

import pytest

from rl_reward_pipeline.api import RewardModel, Rewards
from rl_reward_pipeline.pipeline.diagnoser import Diagnoser
from rl_reward_pipeline.pipeline.forget import forget
from rl_reward_pipeline.pipeline.reply_cache import ReplyCache
from rl_reward_pipeline.store.diagnoses import load_diagnoses
from rl_reward_pipeline.store.forget import Selection
from rl_reward_pipeline_tests.llm.fake_server import batch_line, completion, refusal
from rl_reward_pipeline_tests.projects import (
    open_project,
    record,
    run_stages,
    stored_rows,
    write_config,
    write_log,
)

CAUSE = "It listed the wrong folder."


def attempt(name, outcome=0, **fields):
    slip = (f"cat {name}.tsv", f"cat: {name}.tsv: No such file or directory")
    steps = [(f"ls /{name}", f"{name}.csv"), slip, (f"echo {name} > out", "")]
    return record(name, steps, outcome=outcome, agent="clerk", **fields)


RUNS = [attempt("won", 1), attempt("open", None), *map(attempt, ["a", "b", "c#1"])]


def name_in(question):
    return re.search(r"ls /([\w#]+)", question)[1]


def verdict(question, **changes):
    fields = {"step": 0, "confidence": 0.7, "kind": "misread_request", "cause": CAUSE}
    fields |= {"evidence": f"ls /{name_in(question)}", "fix": "Name the folder in the prompt."}
    return completion(json.dumps(fields | changes))


@pytest.fixture
def folder(tmp_path, server):
    server.answer = lambda request: verdict(request.question)
    write_log(tmp_path, RUNS)
    return tmp_path


def configure(folder, server, more="", store_url=None):
    section = f'[diagnosis]\nbase_url = "{server.url}"\nmodel = "strong"\nretries = 0\n{more}'
    return write_config(folder, section, store_url)


def diagnosed(folder):
    with open_project(folder) as project, Diagnoser(project) as diagnoser:
        diagnoser.ask()
        return diagnoser.diagnoses


def authors(rows):
    return {row["trajectory_id"]: row["by"] for row in rows}


def asked(server):
    return sorted(name_in(request.question) for request in server.requests)


def test_each_failed_file_run_is_asked_about_once_and_never_again(cli, folder, server):
    command, where = ("diagnose", "logs"), {"cwd": folder, "env": {"OPENAI_BASE_URL": server.url}}
    assert set(authors(cli(*command, "--json", **where).rows).values()) == {"signals"}
    assert not server.requests and not (folder / ".rl_reward").exists()

    first = cli(*command, "--model", "strong", "--json", **where).rows
    assert authors(first) == dict.fromkeys(["a", "b", "c#1"], "strong")
    assert cli(*command, "--model", "strong", "--json", **where).rows == first
    assert asked(server) == ["a", "b", "c#1"]

    (cause,) = cli(*command, "--model", "strong", "--causes", "--json", **where).rows
    assert (cause["count"], cause["agents"]) == (3, {"clerk": 3})
    assert (cause["fix"], len(cause["examples"])) == ("Name the folder in the prompt.", 3)
    assert "Name the folder" in cli(*command, "--model", "strong", **where).stdout


def test_a_dry_run_counts_and_prices_what_the_budget_covers(cli, folder, server):
    configure(folder, server, "max_calls = 2\nprompt_price = 2\nreply_price = 10")
    plan = cli("diagnose", "logs", "--dry-run", "--json", cwd=folder).json
    assert (plan["requests"], plan["over_budget"], server.requests) == (2, 1, [])
    assert plan["cost"] == pytest.approx(plan["prompt_tokens"] * 2e-6 + plan["reply_tokens"] * 1e-5)
    cli("diagnose", "logs", cwd=folder)
    sent = sum(len(m["content"].encode()) for r in server.requests for m in r.body["messages"])
    assert plan["prompt_tokens"] == pytest.approx(sent / 3, abs=2)


def test_a_model_with_no_server_is_refused_and_the_judges_server_serves(cli, folder, server):
    refused = cli("diagnose", "logs", "--model", "strong", cwd=folder, expect=2)
    assert "No server is configured" in refused.stderr
    judge = f'[scorers.judge]\nbase_url = "{server.url}"\nmodel = "judge"\nmax_calls = 2'
    write_config(folder, f'[scorers]\nenabled = ["judge"]\n{judge}')
    cli("diagnose", "logs", cwd=folder)
    cli("diagnose", "logs", "--model", "strong", cwd=folder)
    assert [request.body["model"] for request in server.requests] == ["strong"] * 2


def test_batch_replies_may_be_partial_faulty_unknown_or_out_of_date(cli, folder):
    def write():
        cli("diagnose", "logs", "--model", "strong", "--batch-out", "out.jsonl", cwd=folder)
        lines = map(json.loads, (folder / "out.jsonl").read_text().splitlines())
        return {one["custom_id"]: one["body"]["messages"][1]["content"] for one in lines}

    write_log(folder, [*RUNS, attempt("d"), attempt("e")])
    requests = write()
    assert all(key.startswith(name_in(text)) for key, text in requests.items())
    ids = {name_in(text): key for key, text in requests.items()}
    lines = [batch_line(ids[name], verdict(requests[ids[name]])) for name in ("d", "c#1", "a")]
    lines += [batch_line(ids["a"], refusal(500)), batch_line(ids["b"], refusal(429))]
    lines += [batch_line("gone#00-00", refusal(500)), "{"]
    (folder / "in.jsonl").write_text("\n".join(lines))
    write_log(folder, [*RUNS, record("d", [("ls /d", "changed")], outcome=0), attempt("e")])

    read = ("diagnose", "logs", "--model", "strong", "--batch-in", "in.jsonl", "--json")
    done = cli(*read, "--strict", cwd=folder, expect=1)
    assert [key for key, by in authors(done.rows).items() if by == "strong"] == ["a", "c#1"]
    for words in ("4 answers", "d: the run has changed", "429", "gone", "in.jsonl:7"):
        assert words in done.stderr
    assert sorted(map(name_in, write().values())) == ["b", "d", "e"]


def test_a_stored_answer_is_the_runs_blame_until_the_run_changes(folder, server, store_url):
    config = configure(folder, server, store_url=store_url)
    run_stages(folder)
    before = [row for row in stored_rows(folder) if row.trajectory_id == "a"]
    assert max(before, key=lambda row: row.blame).step_index != 0
    assert diagnosed(folder)["a"].by == "strong"

    write_log(folder, [attempt("sibling", 1, task_id="a")], "more.jsonl")
    run_stages(folder, retrain=True)
    rows = [row for row in stored_rows(folder) if row.trajectory_id == "a"]
    assert [row.blame for row in rows] == pytest.approx([0.7, 0.15, 0.15])
    assert [row.blame_reason for row in rows] == [f"strong: {CAUSE}", None, None]
    with Rewards(config) as rewards:
        assert rewards.step_rewards("b")[0].blame == pytest.approx(0.7)
    with Rewards(config, scorer="process") as scored_in_memory:
        assert scored_in_memory.step_rewards("b")[0].blame == pytest.approx(0.7)
    assert diagnosed(folder)["a"].by == "strong" and len(server.requests) == 3

    write_log(folder, [*RUNS[:2], record("a", [("ls /a", "changed")], outcome=0), *RUNS[3:]])
    run_stages(folder)
    with open_project(folder) as project:
        assert [one.by for one in load_diagnoses(project.store)] == ["signals", "strong", "strong"]
    assert diagnosed(folder)["a"].by == "strong" and len(server.requests) == 4


@pytest.mark.parametrize(
    ("answer", "why"),
    [
        (lambda question: verdict(question, step=7), "does not have"),
        (lambda question: verdict(question, evidence="rm -rf everything"), "not in the run"),
        (lambda question: completion('{"step": 0', "length"), "cut off"),
        (lambda question: refusal(429), "rate-limited"),
    ],
)
def test_a_fault_costs_one_diagnosis_and_is_asked_about_again(folder, server, answer, why):
    configure(folder, server)
    run_stages(folder)
    server.answer = lambda r: (answer if name_in(r.question) == "b" else verdict)(r.question)
    found = diagnosed(folder)
    assert [one.by for one in found.values()] == ["strong", "signals", "strong"]
    assert why in found["b"].note
    server.answer = lambda request: verdict(request.question)
    assert diagnosed(folder)["b"].by == "strong"
    assert asked(server) == ["a", "b", "b", "c#1"]


def test_an_interrupted_diagnosis_stores_what_was_paid_for(folder, server, monkeypatch):
    configure(folder, server, "concurrency = 1")
    run_stages(folder)
    put = ReplyCache.put

    def put_and_interrupt(*arguments):
        put(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ReplyCache, "put", put_and_interrupt)
        diagnosed(folder)
    with open_project(folder) as project:
        assert [one.by for one in load_diagnoses(project.store)].count("strong") == 1
    diagnosed(folder)
    assert asked(server) == ["a", "b", "c#1"]


def test_forgetting_a_run_leaves_nothing_of_its_diagnosis(folder, server):
    config = configure(folder, server)
    server.answer = lambda r: verdict(r.question, cause=f"secret-of-{name_in(r.question)}")
    assert [one and one.by for one in RewardModel(config).diagnose(RUNS)] == [
        *[None] * 2,
        *["strong"] * 3,
    ]
    run_stages(folder)
    assert diagnosed(folder)["a"].by == "strong" and len(server.requests) == 3
    with open_project(folder) as project:
        forget(project, Selection(frozenset({"a"})))
        project.store.compact()
    kept = b"".join(file.read_bytes() for file in (folder / ".rl_reward").glob("*.db*"))
    assert b"secret-of-b" in kept and b"secret-of-a" not in kept


def test_an_answer_about_a_run_that_changed_meanwhile_is_not_stored(folder, server):
    configure(folder, server)
    run_stages(folder)
    with open_project(folder) as project, Diagnoser(project) as diagnoser:
        write_log(folder, [*RUNS[:2], record("a", [("ls /a", "changed")], outcome=0), *RUNS[3:]])
        run_stages(folder)
        diagnoser.ask()
        assert [one.by for one in load_diagnoses(project.store)] == ["signals", "strong", "strong"]
