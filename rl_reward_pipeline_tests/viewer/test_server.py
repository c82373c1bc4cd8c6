"""The viewer's server, asked over loopback as its page would."""

import base64
import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rl_reward_pipeline.pipeline.config import load_config
from rl_reward_pipeline.pipeline.labels import project_labels
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.reports.queries import Query
from rl_reward_pipeline.viewer import listing
from rl_reward_pipeline.viewer.server import serving
from rl_reward_pipeline_tests.projects import write_config
from rl_reward_pipeline_tests.reports.history import build_report, history, record, write_log
from rl_reward_pipeline_tests.servers import PATIENCE_SECONDS, background, wait_for

CAUSE = {"id": "bad-0", "step": 1, "label": "cause"}


def client_of(url):
    return httpx.Client(base_url=url, timeout=PATIENCE_SECONDS, trust_env=False)


@contextmanager
def viewing(folder):
    with serving(load_config(folder / "rl_reward.toml"), 0) as url, client_of(url) as client:
        yield client


def found(client, **query):
    return [row["id"] for row in client.get("api/runs", params=query).json()["rows"]]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    build_report(folder := tmp_path_factory.mktemp("project"), history(range(10)))
    return folder


@pytest.fixture
def folder(built, tmp_path):
    return shutil.copytree(built, tmp_path / "project")


@pytest.fixture
def client(folder):
    with viewing(folder) as client:
        yield client


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.test"},
        {"Host": "127.0.0.1.example.test"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
    ],
)
def test_a_foreign_host_or_origin_is_refused(client, headers):
    assert client.get("", headers=headers).status_code == 403
    assert client.post("api/label", json=CAUSE, headers=headers).status_code == 403
    assert client.get("api/labels").json()["count"] == 0


def test_neither_a_get_nor_a_form_changes_anything(folder):
    store = folder / ".rl_reward" / "store.db"
    before = store.read_bytes()
    with viewing(folder) as client:
        for path in ("", "api/runs?q=cp", "api/run?id=bad-0", "api/labels", "api/change"):
            assert client.get(path).status_code == 200
        assert client.get("api/label", params=CAUSE).status_code == 404
        assert client.post("api/label", data=CAUSE).status_code == 403
    assert store.read_bytes() == before


def test_only_our_own_pages_are_served(client, folder):
    page = (folder / "reports" / "index.html").read_text()
    for name in ("outside.html", "reports/ours.html"):
        (folder / name).write_text(page)
    (folder / "reports" / "mine.html").write_text("<h1>Private</h1>")
    (folder / "reports" / "link.html").symlink_to(folder / "outside.html")
    assert client.get("ours.html").text == page
    outside = ("%2e%2e/outside.html", f"%2f{folder}/outside.html", "link.html", "a%00.html")
    for name in (*outside, "mine.html", "SCORE_REPORT.md", "x" * 5000):
        assert client.get(name).status_code == 404, name


def test_bad_input_gets_a_sentence(client):
    assert client.get("api/run?id=nobody").json() is None
    for answer, words in (
        (client.get("api/runs?from=yesterday"), "written like 2026-12-01"),
        (client.get("api/runs?count=many"), "count"),
        (client.get(f"api/runs?q={'a' * 501}"), "at most 500"),
        (client.get("api/change?agent_a=nobody"), "No scored run matches 'agent=nobody'"),
        (client.post("api/label", json=CAUSE | {"step": 9}), "no step 9"),
        (client.post("api/label", json=CAUSE | {"id": "nobody"}), "no run 'nobody'"),
        (client.post("api/label", json=CAUSE | {"label": "fine"}), "label"),
        (client.post("api/import", json={"name": "mine.csv", "content": "YSxi"}), "mine.csv"),
    ):
        assert (answer.status_code, words in answer.text) == (400, True), answer.text


def test_labels_reach_the_store_and_measure_the_first_guess(client, folder):
    for task in range(10):
        cause = {"id": f"bad-{task}", "step": 1 if task < 4 else 0, "label": "cause"}
        trust = client.post("api/label", json=cause).json()["trust"]
    assert trust.startswith("The first guess was right in about 4 of 10 runs that you labelled")
    assert trust in client.get("").text
    assert client.post("api/next", json={"passed": []}).json() is None
    with Project(load_config(folder / "rl_reward.toml")) as project:
        assert project_labels(project).causes["bad-0"] == {1}
    build_report(folder, history(range(10)))
    assert trust in (folder / "reports" / "SCORE_REPORT.md").read_text()


def test_a_second_import_of_one_name_adds_to_the_first(client):
    for rows in ("bad-0,1,cause\nbad-0,7,bad", "good-0,0,good"):
        content = base64.b64encode(f"trajectory_id,step_index,label\n{rows}\n".encode()).decode()
        said = client.post("api/import", json={"name": "labels.csv", "content": content}).json()
        assert said[0].startswith("Added 1 label.")
        assert ("no step 7" in said[-1]) == ("bad-0" in rows)
    assert client.get("api/labels").json()["count"] == 2


def test_it_starts_before_there_is_a_store_and_follows_while_one_is_written(tmp_path):
    write_config(tmp_path)
    with viewing(tmp_path) as client:
        assert "rl-reward run" in client.get("").text
        assert "rl-reward run" in client.get("api/runs").text
        assert not (tmp_path / ".rl_reward").exists()
        for tasks in (1, 2):
            build_report(tmp_path, history(range(tasks)))
            wait_for(lambda runs=2 * tasks: len(found(client)) == runs, "the new runs")
        with Project(load_config(tmp_path / "rl_reward.toml")) as project, project.store.write():
            assert found(client, q="ledger1") == ["bad-1", "good-1"]


def test_a_search_finds_text_however_it_is_stored(tmp_path, store_url):
    texts = ['say "Grüß Gott" \\ 订单', "100% a_b", "100 ab"]
    runs = [record(f"run-{n}", [(text, "")], outcome=n % 2) for n, text in enumerate(texts)]
    runs[2]["messages"][2]["content"] = '{"returncode":0,"output":"one\\ntwo"}'
    build_report(tmp_path, runs, f'[store]\nurl = "{store_url}"' if store_url else "")
    with viewing(tmp_path) as client:
        assert found(client, q="GRÜß") == found(client, q='"\\ 订单"') == ["run-0"]
        assert found(client, q="100%") == found(client, q="a_b") == ["run-1"]
        assert found(client, q='"output: one"') == ["run-2"]
        assert found(client, q="reasoning") == found(client, q="\0") == []
        assert len(client.get("api/run?id=run-0").json()["details"]["steps"]) == 2


def test_a_long_search_goes_on_where_it_stopped(client, monkeypatch):
    monkeypatch.setattr(listing, "_STEPS_AT_A_TIME", 40)
    monkeypatch.setattr(listing, "_SEARCH_SECONDS", -1)
    answers = [client.get("api/runs?q=shelfmark-0").json() for _ in range(10)]
    shares = [one["searched"] for one in answers]
    assert 0 < shares[0] < shares[1] <= shares[-1] == 1
    assert (answers[0]["found"], answers[-1]["found"]) == (0, 2)
    runs = [found(client, q="task-1 ls") for _ in range(10)]
    assert (runs[0], runs[-1]) == ([], ["bad-1", "good-1"])


@given(st.text() | st.text('"“ failed', max_size=20))
def test_any_words_are_a_query(text):
    assert all(phrase.strip() and phrase in text.lower() for phrase in Query.of(text).phrases)


def test_loose_files_are_compared_and_their_labels_go_to_a_named_file(tmp_path):
    for name, outcome in (("old", 1), ("new", 0)):
        write_log(tmp_path / f"{name}.jsonl", (r for r in history() if r["outcome"] == outcome))
    command = [sys.executable, "-m", "rl_reward_pipeline", "view", "old.jsonl", "new.jsonl"]
    (scratch := tmp_path / "scratch").mkdir()
    options = {"cwd": tmp_path, "stdout": subprocess.PIPE, "env": os.environ | {"TMPDIR": scratch}}
    with background([*command, "--port", 0], stop_with=signal.SIGTERM, **options) as process:
        [url] = (word for word in process.stdout.readline().decode().split() if "://" in word)
        with client_of(url) as client:
            assert (
                "B is worse" in client.get("api/change?source_a=old.jsonl&source_b=new.jsonl").text
            )
            assert client.post("api/label", json=CAUSE).json()["now"] == "cause"
            assert (
                str(tmp_path / "rl_reward_labels.csv") in client.get("api/labels").json()["place"]
            )
    assert not list(scratch.glob("rl-reward-*"))
    assert '"bad-0","1","cause"' in (tmp_path / "rl_reward_labels.csv").read_text()
    assert not (tmp_path / ".rl_reward").exists()


def test_a_port_in_use_and_a_log_named_as_labels_are_refused(cli, folder):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        said = cli("view", "--port", taken.getsockname()[1], cwd=folder, expect=2).stderr
    assert "already in use. Give another with --port." in said
    log = "logs/runs.jsonl"
    said = cli("view", "logs", "--labels", log, "--port", 0, cwd=folder, expect=2).stderr
    assert "Labels cannot be added to runs.jsonl:1" in said
