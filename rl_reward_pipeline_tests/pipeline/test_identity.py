"""Which records are one run, as logs grow, move and repeat themselves."""

import gzip
import json
import os
import random
import time

import pytest
import sqlalchemy as sa

from rl_reward_pipeline.pipeline import writer
from rl_reward_pipeline.pipeline.forget import forget
from rl_reward_pipeline.pipeline.ingest import ingest
from rl_reward_pipeline.pipeline.status import status
from rl_reward_pipeline.sources import transcript
from rl_reward_pipeline.sources.formats import claude_code
from rl_reward_pipeline.store import schema
from rl_reward_pipeline.store.forget import Selection
from rl_reward_pipeline.store.packing import unpacked
from rl_reward_pipeline_tests.projects import open_project, record, write_config, write_log

KEEP = 'repeated_ids = "keep"'


def run_of(*words, **fields):
    """A record with one step for each word, and only the fields that are given."""
    steps = record("", [(f"echo {word}", word) for word in words])["messages"]
    return {"messages": steps, **fields}


def ingested(folder):
    """Reads the logs. Returns each stored run by id."""
    with open_project(folder) as project:
        ingest(project)
        with project.store.read() as connection:
            return {
                row[0]: json.loads(unpacked(row[1]))
                for row in connection.execute(schema.bodies.select())
            }


def words(folder):
    """Reads the logs. Returns what each stored run echoed, by its id."""
    runs = ingested(folder).items()
    return {key: "".join(step["calls"][0]["result"] for step in run["steps"]) for key, run in runs}


def warnings(folder):
    with open_project(folder) as project:
        return " ".join(status(project).sources[0].warnings)


def forget_run(folder, run_id):
    with open_project(folder) as project:
        forget(project, Selection(run_ids=frozenset({run_id})))


def random_record(chance):
    """Of few values, so that ids, tasks and whole records often repeat."""
    kinds = (
        {},
        {"task_id": chance.choice("pq")},
        {"task_id": chance.choice("pq"), "finished_at": f"2025-12-0{chance.randint(1, 2)}"},
        {"id": chance.randint(0, 3)},
        {"id": chance.randint(4, 6), "task_id": "p"},
    )
    run = run_of(*chance.choices("ab", k=chance.randint(1, 3)), outcome=chance.choice([0, 1, None]))
    if chance.random() < 0.2:  # known by its task and trial, within its file
        return {"traj": run["messages"], "task_id": 1, "trial": chance.randint(0, 2)}
    return run | chance.choice(kinds)


def disturb(logs, chance):
    """Renames, packs, splits or copies one of the logs."""
    path = chance.choice(sorted(logs.iterdir()))
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    lines, name = data.splitlines(keepends=True), f"{chance.random()}.jsonl"
    action = chance.choice(["rename", "pack", "split", "copy"])
    if action == "pack":
        (logs / f"{name}.gz").write_bytes(gzip.compress(data))
    elif action == "split":
        cut = chance.randint(0, len(lines))
        (logs / name).write_bytes(b"".join(lines[:cut]))
        (logs / f"{chance.random()}.jsonl").write_bytes(b"".join(lines[cut:]))
    else:
        (logs / name).write_bytes(data)
    if action != "copy":
        path.unlink()


@pytest.mark.parametrize("seed", range(9, 19))
def test_renaming_packing_splitting_or_copying_changes_no_stored_run(tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    monkeypatch.setattr(writer, "_BATCH_RUNS", chance.choice([3, 2000]))
    write_config(tmp_path, KEEP if seed % 2 else "")
    for name in ("monday.jsonl", "tuesday.jsonl"):
        write_log(tmp_path, [random_record(chance) for _ in range(12)], name)
    forget_run(tmp_path, chance.choice(sorted(ingested(tmp_path))))
    before = ingested(tmp_path)
    assert len(before) > 5
    for _ in range(4):
        for _ in range(chance.randint(1, 3)):
            disturb(tmp_path / "logs", chance)
        assert ingested(tmp_path) == before


@pytest.mark.parametrize("setting", ["", KEEP])
def test_a_run_that_grows_or_is_graded_late_stays_one(tmp_path, setting):
    write_config(tmp_path, setting)
    write_log(tmp_path, [run_of("a", id="x")], "b.jsonl")
    assert words(tmp_path) == {"x": "a"}
    write_log(tmp_path, [run_of("a", "b", id="x"), run_of("a", "b", id="x", outcome=1)], "a.jsonl")
    write_log(tmp_path, [run_of("a", id="x"), run_of("a", "b", id="x")], "c.jsonl")
    assert (words(tmp_path), ingested(tmp_path)["x"]["outcome"]) == ({"x": "ab"}, 1)
    assert warnings(tmp_path) == ""


@pytest.mark.parametrize("setting", ["", KEEP])
def test_a_record_replaces_one_that_is_no_longer_in_any_source(tmp_path, setting):
    write_config(tmp_path, setting)
    write_log(tmp_path, [run_of("a", "b", id="x"), run_of("a", id="y")])
    ingested(tmp_path)
    write_log(tmp_path, [run_of("a", id="x"), run_of("c", id="y")])
    assert (words(tmp_path), warnings(tmp_path)) == ({"x": "a", "y": "c"}, "")


def test_of_two_runs_with_one_id_the_later_stands_unless_the_source_keeps_both(tmp_path):
    write_config(tmp_path)
    monday = write_log(tmp_path, [run_of("a", id=0)], "monday.jsonl")
    write_log(tmp_path, [run_of("b", id=0)], "tuesday.jsonl")
    assert words(tmp_path) == {"0": "b"}
    assert 'such as "0"), so the later replaced the earlier' in warnings(tmp_path)
    write_config(tmp_path, KEEP)
    assert sorted(words(tmp_path).values()) == ["a", "b"]
    assert "All are kept" in warnings(tmp_path)
    monday.unlink()
    assert sorted(words(tmp_path).values()) == ["a", "b"]


def test_after_rotation_a_new_run_may_reuse_an_id(tmp_path, store_url):
    write_config(tmp_path, store_url=store_url)
    config = tmp_path / "rl_reward.toml"
    config.write_text(config.read_text().replace('"logs"\n', f'"logs"\n{KEEP}\n'))
    log = write_log(tmp_path, [run_of("a", id=0), run_of("a", id=1)])
    ingested(tmp_path)
    forget_run(tmp_path, "1")
    log.rename(log.with_suffix(".jsonl.1"))
    write_log(tmp_path, [run_of("b", id=0), run_of("c", id=1)])
    found = words(tmp_path)
    assert (found.pop("0"), sorted(found.values()), "1" in found) == ("a", ["b", "c"], False)
    assert "2 runs came with the same id" in warnings(tmp_path)


def test_a_shared_id_is_a_shared_task_only_where_the_prompt_is(tmp_path):
    write_config(tmp_path, KEEP)
    other = run_of("c", id=0)
    other["messages"][0]["content"] = "Do something else."
    write_log(tmp_path, [run_of("a", id=0), run_of("b", id=0), other])
    assert sorted(run["task_id"] == "0" for run in ingested(tmp_path).values()) == [0, 1, 1]


def test_equal_messages_are_two_runs_under_two_ids_on_two_days_or_in_one_file(tmp_path):
    write_config(tmp_path)
    write_log(tmp_path, [run_of("a", id=1), run_of("b", finished_at="2025-12-01")], "one.jsonl")
    write_log(tmp_path, [run_of("a", id=2), run_of("b", finished_at="2025-12-02")], "two.jsonl")
    write_log(tmp_path, [run_of("c"), run_of("c")], "three.jsonl")
    assert sorted(words(tmp_path).values()) == list("aabbcc")


def test_a_reading_that_is_cut_off_loses_nothing(tmp_path, monkeypatch):
    write_config(tmp_path, KEEP)
    write_log(tmp_path, [run_of("a", id="x")])
    ingested(tmp_path)
    write_log(tmp_path, [run_of("b", id="x")])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(writer.RunWriter, "_put_off_entries", interrupt)
        ingested(tmp_path)
    assert words(tmp_path) == {"x": "b"}


def interrupt(self):
    raise KeyboardInterrupt


def as_format_1(folder):
    """Leaves in the store only what format 1 knew."""
    with open_project(folder) as project, project.store.write() as connection:
        for table in (schema.identities, schema.sightings, schema.documents):
            connection.execute(table.delete())
        connection.execute(sa.update(schema.source_files).values(fingerprint="old", source=None))


@pytest.mark.parametrize("name", ["runs.jsonl", "runs.jsonl.1"])
def test_runs_of_format_1_keep_their_ids_though_the_masking_has_changed(
    tmp_path, monkeypatch, name
):
    write_config(tmp_path)
    runs = [run_of("a", "swordfish"), run_of("b", "swordfish"), run_of("c"), run_of("c")]
    log = write_log(tmp_path, [*runs, run_of("gone"), run_of("swordfish", id="x")])
    with monkeypatch.context() as patch:
        patch.setattr(transcript, "mask", lambda text: text.replace("swordfish", "[masked]"))
        before = words(tmp_path)
    forget_run(tmp_path, next(key for key, said in before.items() if said == "gone"))
    as_format_1(tmp_path)
    log.rename(log.with_name(name))
    write_log(tmp_path, [run_of("new")], "more.jsonl")
    after = words(tmp_path)
    assert {key: said for key, said in after.items() if said != "new"} == {
        key: said.replace("[masked]", "swordfish") for key, said in before.items() if said != "gone"
    }
    assert len(after) == 6


@pytest.mark.parametrize(("is_rewritten", "runs"), [(False, 1), (True, 2)])
def test_a_run_that_was_misread_is_known_again_only_in_an_unchanged_file(
    tmp_path, monkeypatch, is_rewritten, runs
):
    write_config(tmp_path)
    log = write_log(tmp_path, [run_of("a")])
    with monkeypatch.context() as patch:
        patch.setattr(transcript, "mask", lambda text: text and "garbled")
        (run_id,) = words(tmp_path)
    as_format_1(tmp_path)
    if is_rewritten:
        os.utime(log, (time.time() + 60,) * 2)
    after = words(tmp_path)
    assert (len(after), after[run_id]) == (runs, "garbled" if is_rewritten else "a")


@pytest.mark.parametrize(("is_rewritten", "left"), [(False, ["ab"]), (True, ["ab", "b"])])
def test_a_run_of_format_1_goes_once_it_is_read_as_part_of_another(
    tmp_path, monkeypatch, is_rewritten, left
):
    def session(word, **fields):
        lines = run_of(word)["messages"][1:3]
        call = {"type": "assistant", "message": lines[0]}
        block = {"type": "tool_result", "content": word}
        answer = {"type": "user", "message": {"content": [block]}}
        return [line | {"sessionId": "s"} | fields for line in (call, answer)]

    write_config(tmp_path)
    write_log(tmp_path, session("a"), "s.jsonl")
    subagent = write_log(tmp_path, session("b", isSidechain=True), "agent-b.jsonl")
    with monkeypatch.context() as patch:
        for name in ("sessions_of", "subagents_of"):
            patch.setattr(claude_code, name, lambda path: [])
        assert sorted(words(tmp_path).values()) == ["a", "b"]
    as_format_1(tmp_path)
    if is_rewritten:
        os.utime(subagent, (time.time() + 60,) * 2)
    assert sorted(words(tmp_path).values()) == left


def test_reading_a_log_again_brings_back_no_forgotten_agents_name(tmp_path):
    def notes():
        ingested(tmp_path)
        with open_project(tmp_path) as project:
            return str(status(project).sources[0].passed_over)

    gone = run_of("a", id="a", agent="Zebulon")
    gone["messages"].append({"role": "Zebulon", "content": "Done."})
    write_config(tmp_path)
    write_log(tmp_path, [gone])
    assert "zebulon" in notes()
    forget_run(tmp_path, "a")
    write_log(tmp_path, [gone, run_of("b")])
    assert "zebulon" not in notes()
