"""From labelled tasks to lessons."""

from collections.abc import Collection, Iterator, Sequence
from statistics import fmean

import msgspec

from rl_reward_pipeline.core.facts.steps import facts_of
from rl_reward_pipeline.core.hashing import FOLDS, digest, fold_of
from rl_reward_pipeline.core.labels import Labels
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.core.trajectory import Task
from rl_reward_pipeline.diagnosis.fit import examples_of
from rl_reward_pipeline.diagnosis.weights import BlameWeights
from rl_reward_pipeline.model.lessons.fitting import MARGIN, Choice, Fit, Teacher
from rl_reward_pipeline.model.lessons.lesson import (
    Lesson,
    Lessons,
    Weights,
    blame_traits,
    family_key,
    reward_traits,
    shift,
)
from rl_reward_pipeline.model.lessons.traits import LEVEL, SHIPPED, group_of, trait
from rl_reward_pipeline.scorers.base import ScorerModel, ScorerServices
from rl_reward_pipeline.scorers.hindsight.scorer import HindsightScorer
from rl_reward_pipeline.scorers.hindsight.settings import HindsightSettings

_MOST_STEPS = 12_000  # of labelled runs, for the blame and again for the reward
_LEFT_OUT = (None, *range(FOLDS))


def teach(tasks: Sequence[Task], labels: Labels, weights: BlameWeights) -> ScorerModel:
    """A model that holds `Lessons`, or no data if held-out labels favour no change."""
    causes = list(cause_choices(tasks, labels, weights))
    verdicts = list(_verdict_choices(tasks, labels))
    whole, *folds = map(Lesson, blame_lessons(causes), _reward_lessons(verdicts))
    labelled = frozenset(family_key(choice.family_id) for choice in (*causes, *verdicts))
    data = b""
    if any(one.blame or one.reward for one in (whole, *folds)):
        data = msgspec.json.encode(Lessons(whole, tuple(folds), labelled), order="deterministic")
    summary = (
        f"{_said('blame', whole.blame, len(causes), 'failed run')}; "
        f"{_said('reward', whole.reward, len(verdicts), 'step')}"
    )
    figures = {"labelled_failures": float(len(causes)), "labelled_steps": float(len(verdicts))}
    return ScorerModel(data, summary, figures)


def _said(what: str, weights: Weights, count: int, noun: str) -> str:
    labels = f"labels on {counted(count, noun)}"
    if weights:
        done = "rescaled" if weights.keys() == {SHIPPED} else "refitted"
        return f"the {what} is {done} to {labels}"
    why = f"held out, the {labels} favour no refit" if count else "it has no labels"
    return f"the {what} is as shipped ({why})"


def cause_choices(tasks: Sequence[Task], labels: Labels, weights: BlameWeights) -> Iterator[Choice]:
    """One for each failed run with a cause among the steps that it reached."""
    causes = {**labels.model_causes, **labels.causes}
    for task in _drawn(tasks, labels.causes, labels.model_causes):
        runs = {run.id: run for run in task}
        for one in examples_of([task], causes):
            options = blame_traits(facts_of(runs[one.run_id]), one.clues, one.chances(weights))
            yield Choice(one.family_id, options, one.is_cause, one.run_id not in labels.causes)


def blame_lessons(
    choices: Sequence[Choice], left_out: Sequence[int | None] = _LEFT_OUT
) -> list[Weights]:
    """One for each fold to leave out. A model's labels go unused where people's do better."""
    people = [choice for choice in choices if not choice.by_model]
    of_all = _blame_fits(choices, left_out)
    of_people = of_all if len(people) == len(choices) else _blame_fits(people, left_out)
    return [
        (own if own.gain_on_people > mixed.gain_on_people + MARGIN else mixed).weights
        for mixed, own in zip(of_all, of_people, strict=True)
    ]


def _blame_fits(choices: Sequence[Choice], left_out: Sequence[int | None]) -> list[Fit]:
    if not choices:
        return [Fit({}, 0.0) for _ in left_out]
    teacher = Teacher(choices)
    return [teacher.lesson(fold, may_only_rescale=True) for fold in left_out]


def _verdict_choices(tasks: Sequence[Task], labels: Labels) -> Iterator[Choice]:
    """Scored by the prior: a trained scorer would bring in the outcomes of the folds left out."""
    verdicts, scorer = labels.verdicts, HindsightScorer(HindsightSettings(), ScorerServices())
    labelled = {run_id for run_id, _ in verdicts}
    for task in _drawn(tasks, labelled) if len(set(verdicts.values())) == 2 else ():
        scores = scorer.score([task], ScorerModel())
        for run in (run for run in task if run.id in labelled):
            # Which runs get labelled must not be taken for what makes a step good.
            outcome = {trait("level", run.label): 1.0}
            for index, traits in reward_traits(run, scores[run.id]).items():
                if (good := verdicts.get((run.id, index))) is not None:
                    yield Choice(run.family_id, [traits | outcome, {}], [good, not good])


def _reward_lessons(choices: Sequence[Choice]) -> list[Weights]:
    if not choices:
        return [{} for _ in _LEFT_OUT]
    teacher = Teacher(choices)
    return [
        _levelled(
            teacher.lesson(fold, may_only_rescale=False).weights,
            [choice for choice in choices if fold_of(choice.family_id) != fold],
        )
        for fold in _LEFT_OUT
    ]


def _levelled(weights: Weights, taught: Sequence[Choice]) -> Weights:
    """People label the steps that catch their eye, so labels move the order and not the mean."""
    if not weights:
        return {}
    kept = {name: weight for name, weight in weights.items() if group_of(name) != "level"}
    return kept | {LEVEL: round(-fmean(shift(kept, one.options[0]) for one in taught), 3)}


def _drawn(tasks: Sequence[Task], *labelled: Collection[str]) -> Iterator[Task]:
    """Tasks with such runs, those of the first sort first and then by hash, up to a size."""

    def rank(task: Task) -> tuple[list[bool], str]:
        lacks = [not any(run.id in ids for run in task) for ids in labelled]
        return lacks, digest(task[0].family_id, task[0].task_id)

    steps = 0
    for task in sorted(tasks, key=rank):
        size = sum(len(run.steps) for run in task if any(run.id in ids for ids in labelled))
        if size and steps < _MOST_STEPS:
            steps += size
            yield task
