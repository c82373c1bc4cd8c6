"""The tables of likeness against their definition, worked out pair by pair."""

import math
import random
from collections import Counter

import pytest

from rl_reward_pipeline.core.facts.steps import facts_of
from rl_reward_pipeline.core.words import distinct_words
from rl_reward_pipeline.scorers.hindsight.likeness import likenesses
from rl_reward_pipeline_tests.builders import make_run, shell_step


def random_task(chance, lengths, vocabulary):
    def step():
        said = " ".join(f"w{chance.randrange(vocabulary)}" for _ in range(chance.randint(1, 6)))
        return shell_step(f"cat {said}", failed=chance.random() < 0.2)

    runs = [
        make_run(str(number), [step() for _ in range(length)], outcome=number % 2)
        for number, length in enumerate(lengths)
    ]
    return [(run, facts_of(run)) for run in runs]


def by_definition(task):
    texts = [step.action for _, steps in task for step in steps]
    holders = Counter(word for text in texts for word in distinct_words(text))
    rarity = {word: 1 + math.log((len(texts) + 1) / (count + 1)) for word, count in holders.items()}
    sets = {text: set(distinct_words(text)) for text in texts}
    norms = {text: math.hypot(*map(rarity.get, own)) for text, own in sets.items()}

    def cosine(one, other):
        shared = sum(rarity[word] ** 2 for word in sets[one.action] & sets[other.action])
        return shared / norms[one.action] / norms[other.action]

    for run, steps in task:
        endings = [own[:-8:-1] for other, own in task if other.succeeded and other is not run]
        for at, step in enumerate(steps):
            window = steps[max(0, at - 100) : at]
            winning = (cosine(step, x) / 2**back for own in endings for back, x in enumerate(own))
            yield (
                max((cosine(step, other) for other in window), default=0),
                cosine(step, window[-1]) if window else 0,
                max((cosine(step, other) for other in window if other.failed), default=0),
                max(winning, default=0),
            )


def test_short_and_long_runs_of_several_tasks_are_compared_as_defined():
    chance = random.Random(0)
    shapes = [([1], 5), ([3, 9, 2, 8], 8), ([5, 260, 119, 4], 900), ([7], 8), ([30] * 25, 40)]
    tasks = [random_task(chance, *shape) for shape in shapes]
    expected = [values for task in tasks for values in by_definition(task)]
    found = [alike.action for alike in likenesses(tasks)]
    assert len(found) == len(expected) > 1000
    for one, values in zip(found, expected, strict=True):
        assert (one.earlier, one.previous, one.failed, one.winning) == pytest.approx(
            values, abs=1e-8
        )
