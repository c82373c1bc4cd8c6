"""From the scorers' scores for one task to its step rows."""

from collections.abc import Mapping, Sequence

from rl_reward_pipeline.core.facts.steps import facts_of
from rl_reward_pipeline.core.records import quick_maker
from rl_reward_pipeline.core.trajectory import RetryAdvice, ScoredRun, StepRow, Task, Trajectory
from rl_reward_pipeline.diagnosis.blame import Blame, blame_task
from rl_reward_pipeline.diagnosis.cheating.conduct import Conduct, conduct_of
from rl_reward_pipeline.diagnosis.tracing import built_on
from rl_reward_pipeline.diagnosis.weights import BlameWeights
from rl_reward_pipeline.model.advantage import RunAdvantage, advantages
from rl_reward_pipeline.model.credit import step_credits
from rl_reward_pipeline.model.fair_play import with_conduct
from rl_reward_pipeline.model.lessons.lesson import Lesson
from rl_reward_pipeline.model.retry import retry_advice
from rl_reward_pipeline.model.settings import ModelSettings, RetrySettings
from rl_reward_pipeline.scorers.active import ActiveScorers
from rl_reward_pipeline.scorers.base import Scores
from rl_reward_pipeline.shaping.settings import ShapingSettings
from rl_reward_pipeline.shaping.shape import constant_advantage

_step_row, _run_of_rows = quick_maker(StepRow), quick_maker(ScoredRun)


def assemble(
    task: Task,
    scores: Mapping[str, Scores],
    active: ActiveScorers,
    settings: ModelSettings,
    weights: BlameWeights,
    lesson: Lesson,
) -> list[ScoredRun]:
    """`scores` holds, for each active scorer, at least this task's runs."""
    conduct, default = {run.id: conduct_of(run) for run in task}, active.reward == "hindsight"
    main = {run.id: scores[active.reward][run.id] for run in task}
    if default:
        main = {run.id: lesson.revise_rewards(run, main[run.id]) for run in task}
    main = {key: with_conduct(main[key], one, default=default) for key, one in conduct.items()}
    scores = {**scores, active.reward: main}
    rewards = {run.id: [score.scaled for score in main[run.id]] for run in task}
    cheats = {key for key, one in conduct.items() if one.flags}
    advantage = advantages(task, rewards, settings.advantage, cheats)
    blames = blame_task(task, weights, active.reward, main, lesson.revise_blame)
    return [
        _scored_run(
            run, scores, advantage[run.id], blames.get(run.id), conduct[run.id], active, settings
        )
        for run in task
    ]


def _scored_run(
    run: Trajectory,
    scores: Mapping[str, Scores],
    advantage: RunAdvantage,
    blame: Blame | None,
    conduct: Conduct,
    active: ActiveScorers,
    settings: ModelSettings,
) -> ScoredRun:
    main, novelty = scores[active.reward][run.id], scores[active.novelty][run.id]
    rewards = [score.scaled for score in main]
    credits, outcome = step_credits(run, rewards), run.final_outcome
    advice = _retry_advice(run, rewards, blame, conduct, settings.retry)
    by_step = with_constants(run, advantage, settings.shaping)
    shown = _shown_scores(run, scores, active.shown)
    rows = [
        _step_row(  # by position: names would double the cost of a row
            run.id,
            run.task_id,
            index,
            step.agent or run.agent,
            step.kind,
            step.target,
            step.status,
            run.outcome,
            outcome,
            rewards[index],
            main[index].reason,
            credits[index],
            blame.chances[index] if blame else None,
            by_step[index],
            novelty[index].scaled,
            advice[index],
            shown[index],
            blame.reasons[index] if blame else None,
            [flag.name for flag in conduct.flags[index]] if index in conduct.flags else [],
        )
        for index, step in enumerate(run.steps)
    ]
    why = ""
    if blame and blame.diagnosis.step is not None:
        why = blame.reasons[blame.diagnosis.step] or "nothing in particular points to it"
    return _run_of_rows(run, tuple(rows), advantage.reason, why, blame.diagnosis if blame else None)


def _shown_scores(
    run: Trajectory, scores: Mapping[str, Scores], names: Sequence[str]
) -> list[dict[str, float | None]]:
    """For each step, the raw values by scorer."""
    shown: list[dict[str, float | None]] = [{} for _ in run.steps]
    for name in names:
        for values, score in zip(shown, scores[name][run.id], strict=True):
            values[name] = score.value
    return shown


def with_constants(
    run: Trajectory, advantage: RunAdvantage, shaping: ShapingSettings
) -> Sequence[float | None]:
    """The advantages, but for badly formed steps whose advantage the settings fix."""
    if not shaping.fixes_advantages:
        return advantage.values
    fixed = (constant_advantage(step, shaping) for step in run.steps)
    pairs = zip(advantage.values, fixed, strict=True)
    return [value if constant is None else constant for value, constant in pairs]


def _retry_advice(
    run: Trajectory,
    rewards: Sequence[float | None],
    blame: Blame | None,
    conduct: Conduct,
    settings: RetrySettings,
) -> list[RetryAdvice | None]:
    """A cheat, the likeliest cause and what built on it may be wrong, however well they ran."""
    steps = facts_of(run)
    calls = {step.index: step.call for step in steps}
    advice = [
        retry_advice(step, rewards[index], settings, calls.get(index))
        for index, step in enumerate(run.steps)
    ]
    doubted = list(conduct.flags)
    cause = blame.diagnosis.step if blame else None
    if cause is not None and "skip" in advice[cause:]:
        doubted += built_on(steps, cause)
    for index in doubted:
        if advice[index] == "skip":
            advice[index] = "verify_first"
    return advice
