"""A synthetic history in which one step decides each run, and scorers that do or do not see it."""

import random
from dataclasses import replace

from rl_reward_pipeline.core.labels import Labels
from rl_reward_pipeline.core.trajectory import StepScore, group_tasks
from rl_reward_pipeline.evaluation.compare import compare
from rl_reward_pipeline.evaluation.readings import Candidate
from rl_reward_pipeline.evaluation.settings import EvaluationSettings
from rl_reward_pipeline.scorers.base import Scorer, ScorerModel, ScorerServices
from rl_reward_pipeline.scorers.process import ProcessScorer, ProcessSettings
from rl_reward_pipeline_tests.builders import make_run, shell_step


def history(tasks=30, attempts=4):
    """Every other run fails, by guessing at one of its three steps. No rule can see that."""
    runs = []
    for number in range(tasks * attempts):
        commands = ["read one", "read two", "read three"]
        if number % 2:
            commands[number // 2 % 3] = "guess"
        steps = map(shell_step, commands)
        task_id = f"task{number // attempts}"
        runs.append(make_run(f"run{number}", steps, task_id=task_id, outcome=1.0 - number % 2))
    return runs


def shuffled(runs, seed):
    donors = random.Random(seed).sample(runs, len(runs))
    return [
        replace(run, outcome=donor.outcome, label=donor.label)
        for run, donor in zip(runs, donors, strict=True)
    ]


def true_labels(runs):
    good = {(r.id, n): "guess" not in step.action for r in runs for n, step in enumerate(r.steps)}
    return Labels(good, 0, [], [])


class RuleOfThumb(Scorer):
    """Scores a step by `rule(run, step, model)`, and remembers what it was asked about."""

    def __init__(self, name, rule):
        self.name, self.rule, self.asked = name, rule, []

    def score(self, tasks, model):
        runs = [run for task in tasks for run in task]
        self.asked += runs
        return {run.id: [self._one(run, step, model) for step in run.steps] for run in runs}

    def _one(self, run, step, model):
        value = self.rule(run, step, model)
        if value is None:
            return StepScore.unscored("the server is down", try_again=True)
        return StepScore(value, value, "")


def discerning(name="discerning"):
    return RuleOfThumb(name, lambda run, step, model: 0.1 if "guess" in step.action else 0.9)


def evaluated(runs, scorer, *others, labels=None, previous=None, step_mdp=None, **settings):
    rules = ProcessScorer(ProcessSettings(), ScorerServices())
    candidates = {one.name: Candidate(one, ScorerModel()) for one in (rules, *others)}
    candidates[scorer.name] = Candidate(scorer, ScorerModel(), previous)
    options = EvaluationSettings(**settings)
    return compare(group_tasks(runs), candidates, scorer.name, options, labels, step_mdp)
