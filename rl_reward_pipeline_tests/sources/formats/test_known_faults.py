"""Faults that other tools' readers have had in public."""

import pytest

from rl_reward_pipeline_tests.sources.formats.examples import (
    TOOL_RESULT,
    TOOL_USE,
    atif,
    atif_step,
    choice,
    event,
    inspect_log,
    rollout,
    text,
)
from rl_reward_pipeline_tests.sources.log_builders import (
    only_run,
    record,
    runs_in,
    says,
    user,
    write_lines,
)

SHOWN = [user("2+2?"), says("An example: 4."), user()]


@pytest.mark.parametrize(
    "log",
    [
        rollout(says(), prompt=SHOWN),
        rollout(*SHOWN, says(), prompt=SHOWN),
        {"trajectories": [{"messages_and_choices": [*SHOWN, choice(says())]}]},
        inspect_log({"id": 1, "input": SHOWN, "messages": [*SHOWN, says()]}),
        record(SHOWN[0], SHOWN[1] | {"weight": 0}, SHOWN[2], says()),
    ],
)
def test_assistant_messages_in_the_prompt_are_context_not_steps(tmp_path, log):
    """https://github.com/NVIDIA-NeMo/RL/pull/2176"""
    run = only_run(tmp_path, log)
    assert [step.text for step in run.steps] == ["There are 3."]
    assert [message.content for message in run.context] == [one["content"] for one in SHOWN]


def test_a_reply_split_over_lines_is_one_step_with_its_text_and_parallel_calls(tmp_path):
    """https://github.com/langfuse/claude-observability-plugin/pull/8"""
    run = only_run(
        tmp_path,
        event("assistant", "m", {"type": "thinking", "thinking": "Two things."}),
        event("assistant", "m", text("Looking.")),
        event("assistant", "m", TOOL_USE),
        event("user", None, TOOL_RESULT),
        event("assistant", "m", TOOL_USE | {"id": "2", "name": "Read"}),
        event("user", None, {"type": "tool_result", "tool_use_id": "2", "content": "rows"}),
    )
    (step,) = run.steps
    assert (step.reasoning, step.text, step.replies) == ("Two things.", "Looking.", ())
    assert [(call.name, call.failed) for call in step.calls] == [("bash", True), ("Read", None)]


def test_copied_context_is_not_counted_twice(tmp_path):
    """https://github.com/Arize-ai/phoenix/issues/14975"""
    first = atif_step("First.", metrics={"completion_tokens": 10})
    second = atif_step("Second.", metrics={"completion_tokens": 5})
    write_lines(tmp_path / "start.json", atif(first, continued_trajectory_ref="more.json"))
    write_lines(tmp_path / "more.json", atif(first | {"is_copied_context": True}, second))
    (run,) = runs_in(tmp_path)
    assert [step.generated_tokens for step in run.steps] == [10, 5]
    assert [step.text for step in runs_in(tmp_path / "more.json")[0].steps] == ["Second."]
