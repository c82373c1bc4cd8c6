"""Synthetic runs of several kinds, and a short way to score them."""

import json

from rl_reward_pipeline.core.trajectory import Message, Step, ToolCall, group_tasks
from rl_reward_pipeline.scorers.base import ScorerModel, ScorerServices
from rl_reward_pipeline.scorers.hindsight.scorer import HindsightScorer
from rl_reward_pipeline.scorers.hindsight.settings import HindsightSettings


def hindsight(**settings):
    return HindsightScorer(HindsightSettings(**settings), ScorerServices())


def score_all(*runs, **settings):
    return hindsight(**settings).score(group_tasks(runs), ScorerModel())


def score_one(run, *others, **settings):
    return score_all(run, *others, **settings)[run.id]


def rewards(run, *others):
    return [score.scaled for score in score_one(run, *others)]


def tool(name, result, /, **arguments):
    return Step(calls=(ToolCall(name, json.dumps(arguments), result),), kind="tool_call")


def say(text, reply=None, agent=None):
    return Step(text, replies=() if reply is None else (Message("user", reply),), agent=agent)
