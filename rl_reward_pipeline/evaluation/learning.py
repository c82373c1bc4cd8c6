"""Measuring against labels what has learned from labels. Each task has the lesson of others."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import msgspec

from rl_reward_pipeline.core.diagnosis import Diagnosis
from rl_reward_pipeline.core.facts.steps import remembering_facts
from rl_reward_pipeline.core.labels import Causes, Labels
from rl_reward_pipeline.core.metrics import StepValues
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.core.sampling import TaskHeader, batches
from rl_reward_pipeline.core.trajectory import Task
from rl_reward_pipeline.diagnosis.blame import blame_task
from rl_reward_pipeline.evaluation.causes import Blamed, cause_result
from rl_reward_pipeline.evaluation.memo import Memo
from rl_reward_pipeline.evaluation.readings import TaskValues, by_run
from rl_reward_pipeline.evaluation.results import REFIT, CauseResult, Evaluation
from rl_reward_pipeline.evaluation.samples import within_budget
from rl_reward_pipeline.evaluation.settings import EvaluationSettings
from rl_reward_pipeline.evaluation.to_label import RunToLabel
from rl_reward_pipeline.model.engine import RewardEngine
from rl_reward_pipeline.model.lessons.part import LabelLearner
from rl_reward_pipeline.scorers.base import ScorerModel

CORRECTED = "hindsight"
CAUSE_STEPS = 50_000  # of the tasks with people's causes, and again of those with a model's


def refitted_rewards(
    engine: RewardEngine,
    tasks: Sequence[Task],
    labels: Labels,
    settings: EvaluationSettings,
    memo: Memo,
) -> StepValues | None:
    """None unless they were asked for, or labels have moved any."""
    if not labels.good or not (settings.refit or any(engine.lesson(t).reward for t in tasks)):
        return None
    return by_run(tasks, memo.each(REFIT, tasks, TaskValues, partial(_refitted, engine)))


@remembering_facts()
def _refitted(engine: RewardEngine, tasks: Sequence[Task]) -> list[TaskValues]:
    shaped = engine.shaped(tasks)
    scores = engine.scorer(CORRECTED).score(shaped, engine.model(CORRECTED))
    return [
        [
            [score.scaled for score in engine.lesson(task).revise_rewards(run, scores[run.id])]
            for run in task
        ]
        for task in shaped
    ]


def signal_diagnoses(engine: RewardEngine, tasks: Sequence[Task]) -> Iterator[Diagnosis]:
    """No scorer is asked."""
    for task in engine.shaped(tasks):
        blames = blame_task(task, engine.blame_weights, revise=engine.lesson(task).revise_blame)
        yield from (blame.diagnosis for blame in blames.values())


def with_labels(
    evaluation: Evaluation,
    engine: RewardEngine,
    tasks: Sequence[Task],
    labels: Labels,
    to_label: Iterable[RunToLabel],
    memo: Memo,
) -> Evaluation:
    """Adds the blame's accuracy in `tasks`, and the runs to label next."""
    people, model = (
        _measured(engine, tasks, own, memo) for own in (labels.causes, labels.model_causes)
    )
    notes = list(evaluation.notes)
    if unused := len(labels.causes) - (people.top_step.count if people else 0):
        runs = counted(unused, "run")
        notes.append(f"Left out the causes of {runs} that did not fail, or were not drawn.")
    if labels.run_ids and (lessons := engine.model(LabelLearner.name)).figures:
        notes.append(f"Learning: {lessons.summary}. No task is measured with its own labels' fit.")
    if any(one.name == REFIT for one in evaluation.scorers):
        notes.append(f"{REFIT} is {CORRECTED}, as far as held-out labels favour correcting it.")
    return replace(
        evaluation, causes=people, model_causes=model, to_label=tuple(to_label), notes=tuple(notes)
    )


def _measured(
    engine: RewardEngine, tasks: Sequence[Task], causes: Causes, memo: Memo
) -> CauseResult | None:
    labelled = [task for task in tasks if any(run.id in causes for run in task)]
    drawn, engine = within_budget(labelled, CAUSE_STEPS), engine.for_blame()

    def blamed(name: str, by: RewardEngine) -> list[Blamed]:
        found = memo.each(name, drawn, _TaskBlame, partial(_blamed, by), lambda one: one.lasts)
        return [run for one in found for run in one.runs]

    found = cause_result(blamed("blame", engine), causes)
    if found and any(engine.lesson(task).blame for task in drawn):
        shipped = engine.with_models({LabelLearner.name: ScorerModel()})
        before = cause_result(blamed("shipped blame", shipped), causes)
        return replace(found, unlearned=before.top_step.value if before else None)
    return found


class _TaskBlame(msgspec.Struct, array_like=True):
    runs: list[Blamed]
    lasts: bool  # no scorer failed for now


def _blamed(engine: RewardEngine, tasks: Sequence[Task]) -> list[_TaskBlame]:
    by_id, found = {task[0].task_id: task for task in tasks}, []
    for task_ids in batches(map(TaskHeader.of, tasks)):
        with remembering_facts():
            found += [
                _TaskBlame([*filter(None, map(Blamed.of, one.runs))], not one.unfinished_scorers)
                for one in engine.score_tasks([by_id[task_id] for task_id in task_ids])
            ]
    return found
