"""Measuring against labels what has learned from labels. Each task has the lesson of others."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from rl_reward_pipeline.core.diagnosis import Diagnosis
from rl_reward_pipeline.core.labels import Causes, Labels
from rl_reward_pipeline.core.metrics import StepValues
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.core.trajectory import Task
from rl_reward_pipeline.diagnosis.blame import blame_task
from rl_reward_pipeline.evaluation.causes import cause_result
from rl_reward_pipeline.evaluation.health import scaled_values
from rl_reward_pipeline.evaluation.results import REFIT, CauseResult, Evaluation
from rl_reward_pipeline.evaluation.samples import within_budget
from rl_reward_pipeline.evaluation.settings import EvaluationSettings
from rl_reward_pipeline.evaluation.to_label import worth_labelling
from rl_reward_pipeline.model.engine import RewardEngine
from rl_reward_pipeline.model.lessons.part import LabelLearner
from rl_reward_pipeline.scorers.base import ScorerModel

_CORRECTED = "hindsight"
_CAUSE_STEPS = 50_000  # of the tasks with people's causes, and again of those with a model's


def refitted_rewards(
    engine: RewardEngine, tasks: Sequence[Task], labels: Labels, settings: EvaluationSettings
) -> StepValues | None:
    """None unless they were asked for, or labels have moved any."""
    if not labels.good or not (settings.refit or any(engine.lesson(t).reward for t in tasks)):
        return None
    shaped = engine.shaped(tasks)
    scores = engine.scorer(_CORRECTED).score(shaped, engine.model(_CORRECTED))
    return scaled_values(
        {
            run.id: engine.lesson(task).revise_rewards(run, scores[run.id])
            for task in shaped
            for run in task
        }
    )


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
    diagnoses: Iterable[Diagnosis],
) -> Evaluation:
    """Adds the blame's accuracy in `tasks`, and which of the diagnosed runs to label next."""
    people, model = (_measured(engine, tasks, own) for own in (labels.causes, labels.model_causes))
    notes = list(evaluation.notes)
    if unused := len(labels.causes) - (people.top_step.count if people else 0):
        runs = counted(unused, "run")
        notes.append(f"Left out the causes of {runs} that did not fail, or were not drawn.")
    if labels.run_ids and (lessons := engine.model(LabelLearner.name)).figures:
        notes.append(f"Learning: {lessons.summary}. No task is measured with its own labels' fit.")
    if any(one.name == REFIT for one in evaluation.scorers):
        notes.append(f"{REFIT} is {_CORRECTED}, as far as held-out labels favour correcting it.")
    to_label = tuple(worth_labelling(diagnoses, labels))
    return replace(
        evaluation, causes=people, model_causes=model, to_label=to_label, notes=tuple(notes)
    )


def _measured(engine: RewardEngine, tasks: Sequence[Task], causes: Causes) -> CauseResult | None:
    labelled = [task for task in tasks if any(run.id in causes for run in task)]
    drawn = within_budget(labelled, _CAUSE_STEPS)
    if not drawn:
        return None
    runs, engine = [run for task in drawn for run in task], engine.for_blame()
    found = cause_result(engine.score(runs), causes)
    if found and any(engine.lesson(task).blame for task in drawn):
        shipped = engine.with_models({LabelLearner.name: ScorerModel()})
        before = cause_result(shipped.score(runs), causes)
        return replace(found, unlearned=before.top_step.value if before else None)
    return found
