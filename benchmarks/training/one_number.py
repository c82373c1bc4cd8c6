"""What the adapters' one reward a run is worth, to a trainer that then applies plain GRPO."""

from dataclasses import replace
from statistics import geometric_mean, median

from benchmarks.training.environments import Environment
from benchmarks.training.estimators import grpo
from benchmarks.training.learner import GROUP_SIZE, Episode, Estimator, as_record, train
from benchmarks.training.tasks import HELD_OUT, TUNED
from rl_reward_pipeline.api import RewardModel
from rl_reward_pipeline.training.adapters.rollouts import Judge, Rollout

RATE, SEEDS, MAX_EPISODES = 3.0, range(10, 13), 3000


def grpo_on_our_reward(world: Environment, group: list[Episode]) -> list[list[float]]:
    chats = [as_record(world, episode)["messages"] for episode in group]
    rollouts = [
        Rollout(chat[:1], chat[1:], e.outcome) for chat, e in zip(chats, group, strict=True)
    ]
    judged = Judge(RewardModel()).judge(rollouts)
    return grpo(world, [replace(e, outcome=j.reward) for e, j in zip(group, judged, strict=True)])


def episodes(world: Environment, estimator: Estimator) -> float:
    runs = (train(world, estimator, RATE, seed, MAX_EPISODES) for seed in SEEDS)
    return GROUP_SIZE * median(map(len, runs))


def main() -> None:
    speeds = []
    for name, world in (TUNED | HELD_OUT).items():
        plain, ours = episodes(world, grpo), episodes(world, grpo_on_our_reward)
        speeds.append(plain / ours)
        print(f"{name}: {plain:,.0f} episodes on the outcome, {ours:,.0f} on ours", flush=True)
    print(f"Geometric mean: {geometric_mean(speeds):.1f} times as fast.")


if __name__ == "__main__":
    main()
