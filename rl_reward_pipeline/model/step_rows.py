"""From the scorers' scores for one task to its step rows."""

from collections.abc import Mapping

from rl_reward_pipeline.core.trajectory import ScoredRun, StepRow, Task, Trajectory
from rl_reward_pipeline.model.advantage import RunAdvantage, advantages
from rl_reward_pipeline.model.credit import step_blames, step_credits
from rl_reward_pipeline.model.retry import retry_advice
from rl_reward_pipeline.model.settings import ModelSettings
from rl_reward_pipeline.scorers.active import ActiveScorers
from rl_reward_pipeline.scorers.base import Scores
from rl_reward_pipeline.shaping.shape import constant_advantage


def assemble(
    task: Task, scores: Mapping[str, Scores], active: ActiveScorers, settings: ModelSettings
) -> list[ScoredRun]:
    """`scores` holds, for each scorer of the active, at least this task's runs."""
    rewards = {run.id: [score.scaled for score in scores[active.reward][run.id]] for run in task}
    advantage = advantages(task, rewards, settings.advantage)
    return [_scored_run(run, scores, advantage[run.id], active, settings) for run in task]


def _scored_run(
    run: Trajectory,
    scores: Mapping[str, Scores],
    advantage: RunAdvantage,
    active: ActiveScorers,
    settings: ModelSettings,
) -> ScoredRun:
    own = {name: scores[name][run.id] for name in active.names}
    main = own[active.reward]
    credits = step_credits(run, [score.scaled for score in main])
    blames = step_blames(run, main)
    fixed = [constant_advantage(step, settings.shaping) for step in run.steps]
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
            blame=blames[index],
            advantage=advantage.values[index] if fixed[index] is None else fixed[index],
            novelty=own[active.novelty][index].scaled,
            retry=retry_advice(step, main[index].scaled, settings.retry),
            scores={name: own[name][index].value for name in active.shown},
        )
        for index, step in enumerate(run.steps)
    )
    breaking = ScoredRun(run, rows).breaking_step
    cause = main[breaking.step_index] if breaking else None
    blame_reason = (cause.blame_reason or cause.reason) if cause else ""
    return ScoredRun(run, rows, advantage.reason, blame_reason)
