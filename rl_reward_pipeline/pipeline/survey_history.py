"""What the survey's documents say of this project's history: measurements, and a script's trial."""

import subprocess
import sys
from dataclasses import replace
from itertools import islice
from pathlib import Path

from rl_reward_pipeline.core.errors import RewardPipelineError, SourceError
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.masking import mask
from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.evaluation.baselines import BASELINES
from rl_reward_pipeline.evaluation.results import MEASURES, RULES, Evaluation, ScorerResult
from rl_reward_pipeline.pipeline.evaluate import evaluate_methods, stored_evaluation
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.pipeline.synthetic import stored_synthetic_note
from rl_reward_pipeline.scorers.registry import FALLBACK_NOVELTY
from rl_reward_pipeline.sources.queue.reader import read_queue
from rl_reward_pipeline.store.documents import change_count, load_document, save_document
from rl_reward_pipeline.survey.measurements import History, Measured, Measurements, Purpose, Trial

_MEASUREMENTS, _TRIAL = "survey_measurements", "survey_trial"
_WITHOUT_A_MODEL = ("at_grpo", FALLBACK_NOVELTY, "rnd", "icm")
_ROWS_CONSIDERED = 100
_STEPS_SHOWN = 6
_TRIAL_SECONDS = 300


def stored_history(project: Project) -> History:
    """With the measurements of the last report. Nothing is measured or run."""
    if not project.has_store:
        return History()
    measurements = load_document(project.store, _MEASUREMENTS, Measurements)
    return History(measurements, stored_synthetic_note(project.store))


def update_history(project: Project, script: Path) -> History:
    """Measures the methods and tries the script, unless what they rest on is as it was."""
    if project.has_store and (evaluation := stored_evaluation(project.store)):
        config = project.config
        key = digest(evaluation, config.scorers.fingerprint(), config.advantage.fingerprint())
        if not load_document(project.store, _MEASUREMENTS, Measurements, key):
            save_document(project.store, _MEASUREMENTS, _measure(project, evaluation), key)
    return replace(stored_history(project), trial=_current_trial(project, script))


def trial_has_failed(project: Project) -> bool:
    """Then each report tries the script again."""
    if not (project.config.repositories and project.config.queue_sources):
        return False
    trial = load_document(project.store, _TRIAL, Trial)
    return trial is None or not trial.succeeded


def _measure(project: Project, evaluation: Evaluation) -> Measurements:
    """Adds the methods that need no language model, on the evaluation's own bounded sample."""
    project.progress.say("Measuring the survey's methods on the history.")
    rewards = "hindsight" if evaluation.scorer == "hindsight" else RULES  # any other may be slow
    try:
        return measurements_of(evaluation, evaluate_methods(project, rewards, _WITHOUT_A_MODEL))
    except RewardPipelineError as error:  # such as embeddings without their extra
        project.progress.warn(f"The survey shows only the enabled scorers: {error}")
        return measurements_of(evaluation, evaluation)


def measurements_of(enabled: Evaluation, methods: Evaluation) -> Measurements:
    """Two evaluations of one sample as plain data. GAE is built on the scorer of `methods`."""
    on_labels = enabled.measure != enabled.outcome_measure
    results = {one.name: one for one in (*enabled.scorers, *methods.scorers)}
    results.pop("refit", None)  # it shows what labels could add, and is no scorer to adopt
    scorers = {name: _of_quality(one) for name, one in results.items()}
    for name, rival in (("at_grpo", RULES), ("gae", methods.scorer)):
        if name in scorers:
            scorers[name] = _of_credit(results[name], scorers[rival], on_labels)
    for new in sorted(methods.novelty, key=lambda new: new.name != FALLBACK_NOVELTY):
        own = Measured(new.name, "novelty", new.auroc)
        counts = scorers.get(FALLBACK_NOVELTY)
        scorers[new.name] = own.against(counts.scorer, counts.value) if counts else own
    return Measurements(
        scorers=tuple(scorers.values()),
        summary=enabled.summary,
        measure=MEASURES[enabled.measure],
        on_labels=on_labels,
        tasks=enabled.tasks,
        total_tasks=enabled.total_tasks,
        withheld_kind=next((new.withheld_kind for new in methods.novelty), None),
    )


def _of_quality(result: ScorerResult) -> Measured:
    purpose: Purpose = "baseline" if result.name in BASELINES else "step rewards"
    doubt = "too few tasks" if result.verdict == "too_little_data" else ""
    return Measured(result.name, purpose, result.auroc, doubt, result.coverage.share)


def _of_credit(result: ScorerResult, rival: Measured, on_labels: bool) -> Measured:
    own, to_beat = replace(_of_quality(result), purpose="credit"), rival.value
    if rival.scorer == RULES and result.gain:
        to_beat = own.value - result.gain.value  # on just the tasks that it could score
    own = own.against(rival.scorer, to_beat)
    # Credit is made from outcomes, so with those hidden a poor figure says nothing against it.
    is_fair = on_labels or own.result == "helps" or own.doubt
    return own if is_fair else replace(own, doubt="needs step labels")


def _current_trial(project: Project, script: Path) -> Trial:
    if not project.config.queue_sources:
        return History().trial
    if not project.has_store:
        return _try(project, script)
    key = digest(
        change_count(project.store),
        project.lineage().key,
        project.config.scorers.fingerprint(),
        script.read_text(encoding="utf-8"),
    )
    trial = load_document(project.store, _TRIAL, Trial, key)
    if trial is None or not trial.succeeded:
        save_document(project.store, _TRIAL, trial := _try(project, script), key)
    return trial


def _try(project: Project, script: Path) -> Trial:
    """Runs the very file that the user is given, as they would."""
    try:
        task = _telling_task(project)
    except SourceError as error:
        return Trial(str(error).rstrip("."))
    if task is None:
        return Trial(f"none of the queue's first {_ROWS_CONSIDERED} tasks has a step")
    command = [sys.executable, "-Xutf8", str(script), task]
    try:
        done = subprocess.run(
            command, capture_output=True, encoding="utf-8", timeout=_TRIAL_SECONDS
        )
    except subprocess.TimeoutExpired:
        return Trial(f"It was stopped after {_TRIAL_SECONDS} s.", task)
    succeeded = done.returncode == 0
    output = done.stdout if succeeded else done.stderr.strip().rpartition("\n")[2]
    return Trial(mask(output), task, succeeded)


def _telling_task(project: Project) -> str | None:
    """Of the first rows, so that it stays the same: a finished one, failed, of a few steps."""
    records = (record for source in project.config.queue_sources for record in read_queue(source))
    runs = islice((run for run in records if isinstance(run, Trajectory)), _ROWS_CONSIDERED)
    best = min(
        (run for run in runs if run.steps),
        key=lambda run: (
            run.succeeded is None,
            bool(run.succeeded),
            abs(len(run.steps) - _STEPS_SHOWN),
        ),
        default=None,
    )
    return best.task_id if best else None
