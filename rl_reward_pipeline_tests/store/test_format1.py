"""Three synthetic runs as format 1 encoded them: a chat, a NeMo Gym row and a queue attempt."""

from datetime import UTC, datetime
from pathlib import Path

from rl_reward_pipeline.core.facts.steps import facts_of
from rl_reward_pipeline.core.trajectory import QueueAttempt
from rl_reward_pipeline.store.encoded_runs import EncodedRun, decode_text, decode_trajectory

BODIES = Path(__file__).with_name("format1_bodies.jsonl").read_text(encoding="utf-8").splitlines()
CHAT, ROLLOUT, QUEUED = RUNS = [decode_text(body.encode()) for body in BODIES]


def test_a_chat_keeps_its_tools_and_refusal_and_gains_the_status_that_it_lacked():
    assert (CHAT.tools, CHAT.scripted, CHAT.rollout) == (({"name": "bash"},), False, None)
    assert [(s.status, s.refusal) for s in CHAT.steps] == [("failed", False), ("unknown", True)]


def test_a_rollout_keeps_its_row_and_tokens():
    (step,) = ROLLOUT.steps
    assert (step.prompt_ids, step.generation_ids, step.generated_tokens) == ((1, 2), (3,), 1)
    assert ROLLOUT.rollout["response"]["output"][0]["type"] == "message"


def test_a_queue_attempt_keeps_its_place_findings_and_marks():
    started = datetime(2026, 3, 2, 9, tzinfo=UTC)
    assert QUEUED.queue_attempt == QueueAttempt(
        "sqlite:///queue.db", 2, "failed", started, zone_unsure=True
    )
    assert QUEUED.findings[0].startswith("Reordered")
    edit = QUEUED.steps[0]
    assert (edit.status, edit.warnings, edit.landed_earlier) == ("ok", ("no change",), "maybe")
    assert facts_of(QUEUED)[0].writes[0].repeats_text


def test_they_are_stored_again_unchanged():
    assert [decode_trajectory(EncodedRun.of(run, "logs").body) for run in RUNS] == RUNS
