import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.sources.formats.inspect_log import zipfile
from rl_reward_pipeline.sources.logs import log_files
from rl_reward_pipeline.sources.settings import LogSource
from rl_reward_pipeline_tests.sources.formats.examples import (
    CHAT,
    EXAMPLES,
    SPANS,
    TOOL_USE,
    atif,
    atif_step,
    choice,
    event,
    inspect_log,
    rollout,
    sample,
    span,
    text,
)
from rl_reward_pipeline_tests.sources.log_builders import (
    only_run,
    read,
    runs_in,
    says,
    statuses,
    user,
    write_lines,
)


def test_a_nemo_task_index_groups_rollouts_within_one_file_only(tmp_path):
    rows = [rollout(says(), _ng_task_index=0, _ng_rollout_index=n) for n in range(2)]
    for name in ("a/rollouts.jsonl", "b/rollouts.jsonl"):
        write_lines(tmp_path / name, *rows)
    runs = runs_in(tmp_path)
    assert (len({run.id for run in runs}), len({run.task_id for run in runs})) == (4, 2)


def test_nemo_rollouts_are_never_grouped_by_their_prompt_alone(tmp_path):
    runs = runs_in(write_lines(tmp_path / "log.jsonl", rollout(says("a")), rollout(says("b"))))
    assert runs[0].task_id != runs[1].task_id


def test_nemo_snapshots_give_the_last_conversation(tmp_path):
    run = only_run(tmp_path, rollout(CHAT[:2], CHAT, prompt=[], reward=2.5))
    assert (statuses(run), run.prompt, run.outcome) == ("fu", "Count the rows.", 2.5)


def test_a_nemo_step_keeps_only_its_new_prompt_tokens(tmp_path):
    first = says(prompt_token_ids=[1, 2], generation_token_ids=[3])
    second = says(prompt_token_ids=[1, 2, 3, 4], generation_token_ids=[5, 6])
    step = only_run(tmp_path, rollout(first, user(), second)).steps[1]
    assert (step.prompt_ids, step.generation_ids, step.generated_tokens) == ((4,), (5, 6), 2)


def test_a_masked_nemo_sample_keeps_its_reward_and_teaches_nothing(tmp_path):
    run = only_run(tmp_path, rollout(says(), reward=1, mask_sample=True))
    assert (run.outcome, run.succeeded) == (1, None)


def test_a_streamed_anthropic_reply_is_put_together(tmp_path):
    events = [
        {"type": "message_start"},
        {"type": "content_block_start", "index": 0, "content_block": TOOL_USE | {"input": {}}},
        {"type": "content_block_delta", "index": 0, "delta": {"partial_json": '{"command"'}},
        {"type": "content_block_delta", "index": 0, "delta": {"partial_json": ': "ls"}'}},
    ]
    stream = "".join(f"event: {one['type']}\ndata: {json.dumps(one)}\n\n" for one in events)
    run = only_run(tmp_path, {"request": {"messages": [user()]}, "response": stream})
    assert run.steps[0].action == 'bash {"command": "ls"}'


def test_claude_code_names_subagents_and_states_no_outcome(tmp_path):
    run = only_run(
        tmp_path,
        {"type": "system", "subtype": "init", "model": "lead", "session_id": "s"},
        event("assistant", "m1", TOOL_USE | {"input": {"subagent_type": "explorer"}}),
        event("assistant", "m2", text("Found it."), parent_tool_use_id="1"),
        {"type": "result", "subtype": "success", "session_id": "s"},
    )
    assert ([step.agent for step in run.steps], run.outcome) == (["lead", "explorer"], None)


def art_parquet(path):
    exchanges = [
        {"request": {"messages": CHAT[:end]}, "response": {"choices": [choice(CHAT[end])]}}
        for end in (1, 3)
    ]
    members = [
        EXAMPLES["art"][0]["trajectories"][0],
        {"reward": 0, "exchanges": {"chat_completions": exchanges}},
        {"reward": 0.5, "messages_and_choices": [user(), choice(says())]},
    ]
    columns = {"group_index": [0, 0, 1], "trajectory_json": [json.dumps(one) for one in members]}
    pq.write_table(pa.table(columns), path)
    return path


def test_art_parquet_rows_are_grouped_and_exchanges_become_steps(tmp_path):
    runs = runs_in(art_parquet(tmp_path / "0001.parquet"))
    assert [(statuses(run), run.outcome) for run in runs] == [("fu", 1), ("fu", 0), ("u", 0.5)]
    assert runs[0].task_id == runs[1].task_id != runs[2].task_id


def test_one_bad_member_of_an_art_group_loses_no_other(tmp_path):
    good = EXAMPLES["art"][0]["trajectories"][0]
    group = {"trajectories": [good | {"messages_and_choices": [7]}, good | {"reward": "?"}, good]}
    runs, rejections = read(write_lines(tmp_path / "log.jsonl", group))
    assert (len(runs), len(rejections)) == (1, 2)


def write_trial(folder, **result):
    write_lines(folder / "agent/trajectory.json", *EXAMPLES["atif"])
    write_lines(folder / "agent/claude-code.txt", *EXAMPLES["claude_code"])
    write_lines(folder / "result.json", {"task_name": "count", **result})


@pytest.mark.parametrize(
    ("exception", "outcome"), [(None, 0), ("AgentTimeoutError", 0), ("DockerError", None)]
)
def test_a_harbor_trial_is_one_run_with_its_result(tmp_path, exception, outcome):
    write_lines(tmp_path / "result.json", {"n_total_trials": 1})
    write_trial(
        tmp_path / "count__1",
        verifier_result={"rewards": {"reward": 0}},
        exception_info=exception and {"exception_type": exception},
    )
    (run,) = runs_in(tmp_path)
    assert (run.task_id, run.outcome) == ("count", outcome)


def test_a_changed_harbor_result_changes_the_fingerprint(tmp_path):
    write_trial(tmp_path)
    before = log_files(LogSource(path=tmp_path), tmp_path)
    write_lines(tmp_path / "result.json", {"verifier_result": {"rewards": {"reward": 1}}})
    assert log_files(LogSource(path=tmp_path), tmp_path) != before


def test_atif_subagents_follow_the_step_that_called_them(tmp_path):
    references = [{"trajectory_path": name} for name in ("child.json", "absent.json")]
    asks = atif_step("Ask.", observation={"results": [{"subagent_trajectory_ref": references}]})
    embedded = [atif(atif_step("Checked."), agent="checker")]
    write_lines(
        tmp_path / "main.json", atif(asks, atif_step("Done."), subagent_trajectories=embedded)
    )
    write_lines(tmp_path / "child.json", atif(atif_step("Found."), agent="scout"))
    (run,) = runs_in(tmp_path)
    assert [step.agent for step in run.steps] == ["solver", "scout", "solver", "checker"]


@pytest.mark.parametrize("reference", ["../outside.json", "{outside}", "link.json", "run.json"])
def test_a_reference_never_leads_outside_the_folder_or_in_a_ring(tmp_path, reference):
    outside = write_lines(tmp_path / "outside.json", atif(atif_step("Private.")))
    document = atif(atif_step("Own."), continued_trajectory_ref=reference.format(outside=outside))
    write_lines(tmp_path / "logs/run.json", document)
    (tmp_path / "logs/link.json").symlink_to(outside)
    runs, _ = read(tmp_path / "logs")
    assert [step.text for run in runs for step in run.steps] == ["Own."]


def inspect_archive(path, compression=zipfile.ZIP_ZSTANDARD):
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("header.json", json.dumps(inspect_log()))
        for epoch, letter in enumerate("CIP", 1):
            archive.writestr(
                f"samples/1_epoch_{epoch}.json", json.dumps(sample(1, epoch, m=letter))
            )
    return path


@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_ZSTANDARD])
def test_inspect_epochs_are_attempts_at_one_task(tmp_path, compression):
    runs = runs_in(inspect_archive(tmp_path / "log.eval", compression))
    assert [run.outcome for run in runs] == [1, 0, 0.5]
    assert {run.task_id for run in runs} == {"count/1"}
    assert "the expected answer" not in repr(runs)


def test_with_several_inspect_scorers_the_user_chooses(tmp_path):
    path = write_lines(tmp_path / "log.json", inspect_log(sample(exact="I", graded=0.75)))
    assert "outcome_name" in read(path)[1][0].cause
    assert runs_in(path, outcome_name="graded")[0].outcome == 0.75


@pytest.mark.parametrize("write", [art_parquet, inspect_archive])
def test_fuzzed_containers_give_runs_or_rejections(tmp_path, write):
    chance, path = random.Random(0), write(tmp_path / "log.bin")
    whole = path.read_bytes()
    for _ in range(150):
        data = bytearray(whole)
        data[chance.randrange(len(data))] = chance.randrange(256)
        path.write_bytes(data[: chance.choice([None, None, None, 200])])
        assert any(read(path))


def test_spans_may_come_in_an_otlp_envelope_or_one_a_line(tmp_path):
    def otlp(one):
        pairs = one["attributes"].items()
        return one | {"attributes": [{"key": k, "value": {"stringValue": v}} for k, v in pairs]}

    envelope = {"resourceSpans": [{"scopeSpans": [{"spans": [otlp(one) for one in SPANS]}]}]}
    run = only_run(tmp_path, envelope)
    assert (statuses(run), run.agent) == ("fu", "solver")
    assert only_run(tmp_path, *SPANS) == run


def test_spans_without_content_say_what_to_turn_on(tmp_path):
    _, (rejection,) = read(write_lines(tmp_path / "log.json", span(1, "chat")))
    assert "gen_ai.output.messages" in rejection.cause


def test_a_mapping_reads_a_teams_own_messages(tmp_path):
    turns = [{"who": "customer", "says": "Hello."}, {"who": "bot", "says": "Hi."}]
    fields = {
        "id": "meta.run",
        "outcome": "verdict == 'good'",
        "messages": "turns",
        "role": "who",
        "content": "says",
        "roles": {"customer": "user", "bot": "assistant"},
    }
    run = only_run(tmp_path, {"meta": {"run": 7}, "verdict": "good", "turns": turns}, fields=fields)
    assert (run.id, run.outcome, run.prompt, run.steps[0].text) == ("7", 1, "Hello.", "Hi.")


def test_a_mapping_reads_parallel_lists_under_keys(tmp_path):
    log = {"0": {"query": "Count.", "did": ["SELEC 1", "SELECT 1"], "saw": ["Error: typo", [[1]]]}}
    fields = {"records": "values(@)", "prompt": "query", "actions": "did", "observations": "saw"}
    run = only_run(tmp_path, log, fields=fields)
    assert (statuses(run), run.prompt, run.steps[1].result) == ("fo", "Count.", "[[1]]")


def test_a_mapping_that_is_no_expression_is_a_usage_error(tmp_path):
    with pytest.raises(UsageError, match=r"fields\.outcome"):
        read(tmp_path, fields={"outcome": "a b"})
