"""Synthetic failed runs, and a short way to diagnose them."""

from rl_reward_pipeline.diagnosis.blame import blame_task
from rl_reward_pipeline.diagnosis.weights import shipped_weights
from rl_reward_pipeline_tests.builders import make_run
from rl_reward_pipeline_tests.scorers.hindsight.runs import say, tool

QUESTION = "In which town was the author of the novel Salt Harbour born?"
FIND_AUTHOR = tool("search", "Salt Harbour is a novel by Mira Olsted.", query="Salt Harbour author")
FIND_TOWN = tool("search", "The writer was born in Tarnvik in 1931.", query="Mira Olsted born")


def failed(*steps, prompt=QUESTION, **fields):
    return make_run("failed", steps, task_id="task", prompt=prompt, outcome=0, **fields)


def passed(*steps, run_id="passed"):
    return make_run(run_id, steps, task_id="task", outcome=1)


def team(*turns, prompt="How many bridges cross the river in town?"):
    return failed(*(say(text, agent=agent) for agent, text in turns), prompt=prompt)


def blame(run, *others):
    return blame_task((run, *others), shipped_weights())[run.id]


def diagnose(run, *others):
    return blame(run, *others).diagnosis
