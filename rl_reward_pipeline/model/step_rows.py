"""From the scorers' scores for one task to its step rows."""

from collections.abc import Mapping, Sequence

from rl_reward_pipeline.core.facts.steps import facts_of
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
from rl_reward_pipeline.model.settings import ModelSettings
from rl_reward_pipeline.scorers.active import ActiveScorers
from rl_reward_pipeline.scorers.base import Scores
from rl_reward_pipeline.shaping.settings import ShapingSettings
from rl_reward_pipeline.shaping.shape import constant_advantage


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
    own = {name: scores[name][run.id] for name in active.names}
    main = own[active.reward]
    credits = step_credits(run, [score.scaled for score in main])
    advice = _retry_advice(run, [score.scaled for score in main], blame, settings)
    by_step = with_constants(run, advantage, settings.shaping)
    rows = tuple(
        StepRow(
            trajectory_id=run.id,
            task_id=run.task_id,
            step_index=index,
            agent=step.agent or run.agent,
            kind=step.kind,
            target=step.target,
            status=step.status,
            outcome=run.outcome,
            final_outcome=run.final_outcome,
            reward=main[index].scaled,
            reason=main[index].reason,
            credit=credits[index],
            blame=blame.chances[index] if blame else None,
            advantage=by_step[index],
            novelty=own[active.novelty][index].scaled,
            retry="verify_first"
            if advice[index] == "skip" and index in conduct.flags
            else advice[index],
            scores={name: own[name][index].value for name in active.shown},
            blame_reason=blame.reasons[index] if blame else None,
            flags=[flag.name for flag in conduct.flags.get(index, ())],
        )
        for index, step in enumerate(run.steps)
    )
    if blame is None or blame.diagnosis.step is None:
        return ScoredRun(run, rows, advantage.reason, "", blame.diagnosis if blame else None)
    why = blame.reasons[blame.diagnosis.step] or "nothing in particular points to it"
    return ScoredRun(run, rows, advantage.reason, why, blame.diagnosis)


def with_constants(
    run: Trajectory, advantage: RunAdvantage, shaping: ShapingSettings
) -> list[float | None]:
    """The advantages, but for badly formed steps whose advantage the settings fix."""
    fixed = (constant_advantage(step, shaping) for step in run.steps)
    pairs = zip(advantage.values, fixed, strict=True)
    return [value if constant is None else constant for value, constant in pairs]


def _retry_advice(
    run: Trajectory, rewards: Sequence[float | None], blame: Blame | None, settings: ModelSettings
) -> list[RetryAdvice | None]:
    """The likeliest cause and what built on its output may be wrong, however well they ran."""
    advice = [
        retry_advice(step, reward, settings.retry)
        for step, reward in zip(run.steps, rewards, strict=True)
    ]
    cause = blame.diagnosis.step if blame else None
    if cause is not None and "skip" in advice[cause:]:
        for index in built_on(facts_of(run), cause):
            if advice[index] == "skip":
                advice[index] = "verify_first"
    return advice
