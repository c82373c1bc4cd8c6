"""How often `compare` gives a verdict, on synthetic agents: python -m benchmarks.compare"""

import random

from rl_reward_pipeline.evaluation.change import RunSummary, compare_sets

SIMULATIONS = 1000


def verdict_rate(tasks: int, attempts: int, gain: float, simulations: int = SIMULATIONS) -> float:
    """Tasks differ in difficulty, and B's chance at each is A's plus `gain`."""
    chance, verdicts = random.Random(f"{tasks} {attempts} {gain}"), 0
    for _ in range(simulations):
        rates = [chance.betavariate(2, 2) for _ in range(tasks)]
        a, b = (
            [
                RunSummary(f"{task}-{n}", str(task), chance.random() < rate + lift, 1, None, ())
                for task, rate in enumerate(rates)
                for n in range(attempts)
            ]
            for lift in (0, gain)
        )
        verdicts += compare_sets(a, b).verdict != "no_clear_change"
    return verdicts / simulations


def main() -> None:
    print("| Tasks | Attempts | Equal agents | B 10 points better | B 20 points better |")
    print("|--:" * 5 + "|")
    for tasks, attempts in [(5, 1), (20, 1), (20, 5), (50, 1), (50, 5), (200, 1)]:
        rates = (f"{verdict_rate(tasks, attempts, gain):.1%}" for gain in (0, 0.1, 0.2))
        print(f"| {tasks} | {attempts} |", " | ".join(rates), "|")


if __name__ == "__main__":
    main()
