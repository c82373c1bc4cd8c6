"""Every scorer against the rules and the baselines, on one history."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from rl_reward_pipeline.core.facts.steps import remembering_facts
from rl_reward_pipeline.core.labels import Labels
from rl_reward_pipeline.core.metrics import StepValues, best_of_n
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.core.trajectory import Task
from rl_reward_pipeline.evaluation.baselines import BASELINES
from rl_reward_pipeline.evaluation.health import calibration
from rl_reward_pipeline.evaluation.memo import Memo
from rl_reward_pipeline.evaluation.picks import picks
from rl_reward_pipeline.evaluation.readings import (
    Candidate,
    Entrant,
    read_baseline,
    read_scorer,
    read_step_mdp,
)
from rl_reward_pipeline.evaluation.results import (
    MEASURES,
    REFIT,
    RULES,
    VERDICTS,
    Evaluation,
    LabelSummary,
    Measure,
    NoveltyResult,
    ScorerResult,
)
from rl_reward_pipeline.evaluation.samples import telling_sample, thinned, within_budget
from rl_reward_pipeline.evaluation.settings import EvaluationSettings
from rl_reward_pipeline.evaluation.withheld import kind_to_withhold, withheld_auroc
from rl_reward_pipeline.evaluation.yardstick import Reading, label_yardstick, outcome_yardstick
from rl_reward_pipeline.model.settings import AdvantageSettings
from rl_reward_pipeline.scorers.base import ScorerModel

_SLOW = ("judge", "implicit_prm")
_NOVELTY_STEPS = 2000  # each novelty scorer is trained anew on these
_NOVELTY_ATTEMPTS = 2


@remembering_facts()
def compare(
    tasks: Sequence[Task],
    candidates: Mapping[str, Candidate],
    default: str,
    settings: EvaluationSettings,
    labels: Labels | None = None,
    step_mdp: AdvantageSettings | None = None,
    total_tasks: int | None = None,
    chooser: ScorerModel | None = None,
    refitted: StepValues | None = None,
    memo: Memo | None = None,
) -> Evaluation:
    """`candidates` holds `default` and the rules. With `step_mdp`, GAE is compared too."""
    memo = memo or Memo()
    entrants = _entrants(tasks, candidates, default, settings, labels, step_mdp, refitted, memo)
    contest = _Contest(entrants, labels, settings.min_tasks)
    results = tuple(map(contest.result, entrants.values()))
    novelty = [one for one in candidates.values() if one.scorer.measures == "novelty"]
    steps = sum(len(run.steps) for task in tasks for run in task)
    return Evaluation(
        scorer=default,
        verdict=results[0].verdict,
        gain=results[0].gain,
        summary=_summary(results[0], contest.deciding.measure, settings.min_tasks),
        unbeaten_baselines=contest.unbeaten_by(entrants[default]),
        measure=contest.deciding.measure,
        outcome_measure=contest.by_outcome.measure,
        tasks=len(tasks),
        runs=sum(map(len, tasks)),
        steps=steps,
        total_tasks=total_tasks or len(tasks),
        scorers=results,
        novelty=tuple(_novelty_result(candidate, tasks, memo) for candidate in novelty),
        labels=LabelSummary.of(labels, contest.by_labels.measure)
        if labels and contest.by_labels
        else None,
        notes=_notes(contest, labels, len(tasks), total_tasks or len(tasks)),
        complete=not any(entrant.try_again for entrant in entrants.values()),
        choose=picks(tasks, chooser or ScorerModel(), memo),
    )


class _Contest:
    """The measures that this history can bear, applied to each entrant."""

    def __init__(
        self, entrants: Mapping[str, Entrant], labels: Labels | None, min_tasks: int
    ) -> None:
        self.entrants = entrants
        probe = entrants["position"].reading  # so that no scorer's results choose the measure
        self.by_outcome = self.deciding = outcome_yardstick(probe, min_tasks)
        self.by_labels = label_yardstick(probe, labels.good, min_tasks) if labels else None
        if self.by_labels and self.by_labels.suffices(probe.tasks, self.by_labels.auroc(probe)):
            self.deciding = self.by_labels

    def result(self, entrant: Entrant) -> ScorerResult:
        reading = entrant.reading
        separation = self.by_outcome.auroc(reading)
        matched = self.by_labels.auroc(reading) if self.by_labels else None
        own = matched if self.deciding is self.by_labels else separation
        gain = self.deciding.auroc(reading, self.entrants[RULES].reading)
        return ScorerResult(
            name=entrant.name,
            baseline=entrant.name in (RULES, *BASELINES),
            tasks=len(reading.tasks),
            verdict=self.deciding.verdict(reading.tasks, own, gain),
            auroc=own,
            gain=gain,
            separation=separation,
            matched_auroc=matched,
            best_of_n=best_of_n(reading.tasks, reading.blind),
            coverage=entrant.coverage,
            calibration=calibration(reading.tasks, reading.blind),
            drift=entrant.drift,
        )

    def unbeaten_by(self, entrant: Entrant) -> tuple[str, ...]:
        reading, own = entrant.reading, self.deciding.auroc(entrant.reading)
        # Every verdict already tests against chance, and `random` would only add its luck to that.
        gains = {
            name: self.deciding.auroc(reading, self.entrants[name].reading)
            for name in (RULES, *BASELINES)
            if name not in (entrant.name, "random")
        }
        return tuple(
            name
            for name, gain in gains.items()
            if self.deciding.verdict(reading.tasks, own, gain) == "no_better"
        )


def _entrants(
    tasks: Sequence[Task],
    candidates: Mapping[str, Candidate],
    default: str,
    settings: EvaluationSettings,
    labels: Labels | None,
    step_mdp: AdvantageSettings | None,
    refitted: StepValues | None,
    memo: Memo,
) -> dict[str, Entrant]:
    """In the order that they are shown: the default first, the baselines last."""
    labelled = {run_id for run_id, _ in labels.good} if labels else set()
    entrants = {}
    for name in sorted(candidates, key=lambda name: (name != default, name)):
        if candidates[name].scorer.measures == "quality":
            own = (
                telling_sample(tasks, settings.max_slow_steps, labelled) if name in _SLOW else tasks
            )
            entrants[name] = read_scorer(candidates[name], own, memo)
    if step_mdp:
        entrants["gae"] = read_step_mdp(entrants[default].reading, step_mdp)
    if refitted is not None:
        # Labels are given with the outcome in view, so it has no blind reading.
        nothing = {run.id: [None] * len(run.steps) for task in tasks for run in task}
        entrants[REFIT] = Entrant.of(REFIT, Reading(tasks, nothing, refitted))
    if default != RULES:
        entrants[RULES] = entrants.pop(RULES)
    return entrants | {name: read_baseline(name, tasks) for name in BASELINES}


def _novelty_result(candidate: Candidate, tasks: Sequence[Task], memo: Memo) -> NoveltyResult:
    sample = within_budget([thinned(task, _NOVELTY_ATTEMPTS) for task in tasks], _NOVELTY_STEPS)
    entrant = read_scorer(candidate, sample, memo)
    values = [v for steps in entrant.reading.shown.values() for v in steps if v is not None]

    def measured() -> NoveltyResult:
        kind = kind_to_withhold(sample)
        return NoveltyResult(
            name=entrant.name,
            withheld_kind=kind[0] if kind else None,
            auroc=withheld_auroc(candidate.scorer, sample, kind[1]) if kind else None,
            mean_novelty=fmean(values) if values else None,
            coverage=entrant.coverage,
            drift=entrant.drift,
        )

    name = "novelty", entrant.name
    return memo.whole(name, sample, NoveltyResult, measured, lambda _: not entrant.try_again)


def _summary(result: ScorerResult, measure: Measure, min_tasks: int) -> str:
    if result.verdict == "too_little_data" or result.gain is None:
        return (
            f"There is too little data to judge {result.name}. A verdict needs {min_tasks} tasks "
            f"with a successful run and {min_tasks} with a comparable failed one, or step labels "
            "on as many."
        )
    gain = result.gain
    return (
        f"{result.name} is {VERDICTS[result.verdict]} at {MEASURES[measure]}: "
        f"AUROC {result.auroc}, a gain of {gain.value:+.2f} "
        f"(95% interval {gain.low:+.2f} to {gain.high:+.2f}) over {counted(gain.tasks, 'task')}."
    )


def _notes(
    contest: _Contest, labels: Labels | None, tasks: int, total_tasks: int
) -> tuple[str, ...]:
    notes = []
    if tasks < total_tasks:
        notes.append(f"Measured on {tasks:,} of {total_tasks:,} tasks, drawn by hash.")
    if labels and labels.unknown_steps:
        notes.append(f"Left out {counted(len(labels.unknown_steps), 'label')} of unknown steps.")
    if labels and labels.unreadable:
        notes.append(f"Left out {counted(len(labels.unreadable), 'unreadable label')}.")
    if labels and (labels.good or not labels.run_ids) and contest.deciding is not contest.by_labels:
        notes.append("The labels are too few for a verdict, so it rests on outcomes.")
    if contest.deciding.measure == "across_tasks":
        notes.append(
            "Too few tasks have both a success and a failure, so runs were compared across "
            "tasks, where a hard task looks like a poor attempt."
        )
    for entrant in contest.entrants.values():
        if len(entrant.reading.tasks) < tasks:
            own = counted(len(entrant.reading.tasks), "task")
            notes.append(f"{entrant.name} was measured on {own}; see evaluation.max_slow_steps.")
        if entrant.try_again:
            notes.append(f"{entrant.name} left steps unscored for now, and will be asked again.")
    return tuple(notes)
