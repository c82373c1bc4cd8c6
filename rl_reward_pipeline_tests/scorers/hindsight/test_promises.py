import math
import random
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rl_reward_pipeline.core.trajectory import Message, Step, ToolCall, group_tasks
from rl_reward_pipeline.model.credit import step_credits
from rl_reward_pipeline.scorers.base import ScorerModel
from rl_reward_pipeline.scorers.hindsight import likeness, words
from rl_reward_pipeline.scorers.hindsight.weighing import scaled
from rl_reward_pipeline_tests.builders import make_run, shell_step
from rl_reward_pipeline_tests.scorers.hindsight.runs import (
    hindsight,
    rewards,
    say,
    score_all,
    score_one,
)

WORK = [
    shell_step("ls data", "a.csv b.csv"),
    shell_step("cat data/c.csv", "No such file", failed=True),
    shell_step("sort data/a.csv > sorted.csv", ""),
]
PADDING = {
    "no-ops": [shell_step(f"echo tick {n}", f"tick {n}") for n in range(5)],
    "repeats": [WORK[0]] * 5,
    "silence": [say("")] * 5,
    "chatter": [say("Let me think about it.")] * 5,
}


@pytest.mark.parametrize("padding", PADDING.values(), ids=PADDING)
@pytest.mark.parametrize("outcome", [0, 1])
@pytest.mark.parametrize("place", [1, 3])
def test_padding_a_run_earns_nothing(padding, outcome, place):
    plain = make_run("a", WORK, outcome=outcome)
    padded = make_run("a", [*WORK[:place], *padding, *WORK[place:]], outcome=outcome)
    assert fmean(rewards(padded)) < fmean(rewards(plain))
    assert sum(step_credits(padded, rewards(padded))) == pytest.approx(outcome)


def many_runs(tasks, attempts, steps, seed=0):
    pick = random.Random(seed).randrange

    def step():
        command = f"{['cat', 'rm', 'wc'][pick(3)]} f{pick(40)}.txt g{pick(9)}"
        return shell_step(command, f"line {pick(30)} of {pick(9)}", failed=not pick(5))

    return [
        make_run(f"{t}-{a}", [step() for _ in range(steps)], task_id=str(t), outcome=pick(2))
        for t in range(tasks)
        for a in range(attempts)
    ]


def test_neither_the_order_of_the_input_nor_the_batches_change_a_score():
    runs, scorer = many_runs(30, 4, 4), hindsight(min_tasks=5)
    tasks = group_tasks(runs)
    model = scorer.train(tasks)
    shuffled = group_tasks(random.Random(1).sample(runs, len(runs)))[::-1]
    assert "adapted" in model.summary
    assert scorer.train(shuffled) == model
    one_by_one = {key: own for task in shuffled for key, own in scorer.score([task], model).items()}
    assert one_by_one == scorer.score(tasks, model)


def test_the_blocks_that_a_long_task_is_cut_into_change_no_score(monkeypatch):
    runs = many_runs(1, 3, 130)
    whole = score_all(*runs)
    monkeypatch.setattr(likeness, "_BLOCK", 17)
    assert score_all(*runs) == whole != {}


@pytest.mark.parametrize(("attempts", "steps"), [(1, 5000), (2000, 2)])
def test_a_huge_task_is_scored_with_a_bounded_number_of_comparisons(attempts, steps, monkeypatch):
    sizes, products = [], words._products

    def counting(height, *entries):
        sizes.append(height**2)
        return products(height, *entries)

    monkeypatch.setattr(words, "_products", counting)
    scores = score_all(*many_runs(1, attempts, steps))
    assert sum(0 < one.scaled < 1 for own in scores.values() for one in own) == attempts * steps
    assert 0 < sum(sizes) < 2000 * attempts * steps


@pytest.mark.parametrize(
    ("first", "near", "far"),
    [
        ("查找上海的天气预报", "查找上海的天气情况", "删除旧日志文件"),
        ("найти прогноз погоды", "найти прогноз дождя", "удалить старые файлы"),
        ("ค้นหาพยากรณ์อากาศ", "ค้นหาพยากรณ์ฝน", "ลบไฟล์เก่า"),
    ],
)
def test_a_near_repeat_is_noticed_in_any_script(first, near, far):
    def second(text):
        return score_one(make_run("a", [say(first), say(text)]))[1].value

    assert second(near) < second(far)


def test_cosines_weigh_a_word_by_how_few_texts_hold_it():
    common, rare = 1 + math.log(4 / 3), 1 + math.log(4 / 2)
    texts = words.WordSets([["a b", "a c", ""], ["another task", "with b"]], str.split)
    table = texts.cosines(np.arange(3), np.zeros(3, int), *np.indices((3, 3)))
    shared = common**2 / (common**2 + rare**2)
    assert table == pytest.approx(np.array([[1, shared, 0], [shared, 1, 0], [0, 0, 0]]))


def test_the_reward_rises_strictly_over_the_whole_range_of_values():
    mapped = [scaled(value / 10) for value in range(-400, 400)]
    assert mapped == sorted(set(mapped))
    assert 0 < mapped[0] < 0.01 < 0.99 < mapped[-1] < 1


def test_a_run_without_steps_has_no_scores():
    scorer, tasks = hindsight(), group_tasks([make_run("a", [], outcome=1)])
    assert (
        scorer.score(tasks, scorer.train(tasks)) == scorer.score(tasks, ScorerModel()) == {"a": []}
    )


FRAGMENTS = ["Error: x", "Answer: yes", "```\nrm a.b", "exitcode: 1", "{0}", "[" * 3000, "id 12345"]
TEXTS = st.text(max_size=20) | st.sampled_from([*FRAGMENTS, '{"id": 12345}', '{"command": ""}'])
NAMES = st.sampled_from(["", "search", "bash", "book_seat", "editor"])
STEPS = st.builds(
    Step,
    text=TEXTS,
    calls=st.lists(st.builds(ToolCall, NAMES, TEXTS, st.none() | TEXTS), max_size=2).map(tuple),
    replies=st.lists(st.builds(Message, st.sampled_from(["user", "tool"]), TEXTS), max_size=1).map(
        tuple
    ),
    agent=st.sampled_from([None, "a", "b"]),
    status=st.sampled_from(["ok", "failed", "unknown", "not_reached"]),
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(
    st.lists(st.tuples(st.lists(STEPS, max_size=5), st.sampled_from([0, 1, None])), max_size=3),
    TEXTS,
)
def test_any_task_gets_finite_scores_or_nulls_with_reasons(attempts, prompt):
    runs = [
        make_run(str(number), steps, task_id="t", outcome=outcome, prompt=prompt)
        for number, (steps, outcome) in enumerate(attempts)
    ]
    scorer, tasks = hindsight(), group_tasks(runs)
    scores = scorer.score(tasks, scorer.train(tasks))
    for run in runs:
        for step, score in zip(run.steps, scores[run.id], strict=True):
            assert score.reason
            assert (score.scaled is None) == (step.status == "not_reached")
            if score.scaled is not None:
                assert 0 < score.scaled < 1
