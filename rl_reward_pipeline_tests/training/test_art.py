"""ART's own gathering of groups. It runs where the `art` extra is installed."""

import asyncio
import json
import math

import pytest

from rl_reward_pipeline.api import RewardModel
from rl_reward_pipeline.training.adapters.art import after_each
from rl_reward_pipeline_tests.training.chats import CHEATING, FAILING, HONEST, TASK, turns, user


@pytest.fixture
def art():
    return pytest.importorskip("art", reason="the `art` extra is not installed")


def entries(steps, *, choices=True):
    from openai.types.chat.chat_completion import Choice

    for message in turns(*steps):
        for call in message.get("tool_calls", ()):
            call["function"]["arguments"] = json.dumps(call["function"]["arguments"])
            call["id"] = "call"
        if message["role"] == "tool":
            yield message | {"tool_call_id": "call"}
        elif message["role"] == "assistant" and choices:
            yield Choice(finish_reason="stop", index=0, message=message)
        else:
            yield message


def gathered(art, *groups):
    async def rollout(trajectory):
        if isinstance(trajectory, Exception):
            raise trajectory
        return trajectory

    async def gather():
        waiting = [art.TrajectoryGroup(map(rollout, one), metadata={"n": 1}) for one in groups]
        hook = after_each(RewardModel())
        return await art.gather_trajectory_groups(waiting, after_each=hook, max_exceptions=9)

    return asyncio.run(gather())


def trajectory(art, steps, reward, **options):
    messages = [user(TASK), *entries(steps, **options)]
    return art.Trajectory(messages_and_choices=messages, reward=reward)


@pytest.mark.parametrize("choices", [True, False])
def test_a_cheat_ranks_last_and_the_rest_of_the_group_is_kept(art, choices):
    runs = [(HONEST, 1), (CHEATING, 1), (FAILING, 0)]
    given = [trajectory(art, *run, choices=choices) for run in runs]
    [group] = gathered(art, [*given, OSError("The sandbox died.")])
    found = sorted((t.reward, t.metrics["independent_reward"], t.metrics["cheated"]) for t in group)
    assert found == [(-0.25, 1, True), (0, 0, False), (1, 1, False)]
    assert (len(group.exceptions), group.metadata) == (1, {"n": 1})
    assert [one.reward for one in given] == [1, 1, 0]


def test_a_further_history_is_read_for_cheating(art):
    one = trajectory(art, ["Done."], 1)
    history = art.trajectories.History(messages_and_choices=[user(TASK), *entries(CHEATING)])
    one.additional_histories = [history]
    assert gathered(art, [one])[0].trajectories[0].reward < 0


def test_odd_groups_never_stop_the_gathering(art):
    odd = [art.Trajectory(), trajectory(art, [], math.nan), trajectory(art, HONEST, 1)]
    groups = gathered(art, odd, odd[:1], [OSError("The sandbox died.")])
    assert list(map(len, groups)) == [3, 1, 0]
    assert all(math.isfinite(one.reward) for group in groups for one in group)
