from random import Random

import pytest

from rl_reward_pipeline.api import RewardModel, RewardPipelineError, read_runs
from rl_reward_pipeline.core.hashing import fold_of
from rl_reward_pipeline.core.trajectory import group_tasks
from rl_reward_pipeline.evaluation.picks import picks
from rl_reward_pipeline.model.choice import Chooser
from rl_reward_pipeline.model.choice_weights import merits
from rl_reward_pipeline.scorers.base import ScorerModel


def attempt(answer, searches=1, result="a page", **fields):
    messages = [{"role": "user", "content": "How tall is the tower?"}]
    for number in range(searches):
        function = {"name": "search", "arguments": f'{{"query": "tower {number}"}}'}
        messages += [
            {"role": "assistant", "tool_calls": [{"id": f"c{number}", "function": function}]},
            {"role": "tool", "tool_call_id": f"c{number}", "content": result},
        ]
    return {"messages": [*messages, {"role": "assistant", "content": answer}], **fields}


def history(winner, tasks=40, prefix="task"):
    """In each task one attempt of four passes: the `winner`, a longest or a shortest."""
    random, records = Random(0), []
    for task in range(tasks):
        lengths = random.sample(range(1, 9), 4)
        records += [
            attempt("Tall.", n, task_id=f"{prefix} {task}", outcome=n == winner(lengths))
            for n in lengths
        ]
    return records


def test_the_prior_picks_an_answer_that_others_share():
    attempts = [attempt(f"The answer is {metres} m.") for metres in (12, 330, 95, 330)]
    assert RewardModel().choose(attempts) == 1


def test_the_prior_passes_over_errors_and_giving_up():
    attempts = [
        attempt("It is tall.", result="Error: timed out"),
        attempt("I could not find it."),
        attempt("It is tall."),
    ]
    assert RewardModel().choose(attempts) == 2


@pytest.mark.parametrize(("winner", "expected"), [(max, 2), (min, 0)])
def test_whether_short_is_good_is_learned_and_saved(winner, expected, tmp_path):
    RewardModel().fit(history(winner)).save(tmp_path / "model.json")
    attempts = [attempt("Tall.", searches) for searches in (1, 3, 8, 4)]
    assert RewardModel.load(tmp_path / "model.json").choose(attempts) == expected


def test_it_learns_to_distrust_agreement():
    def group(task, **fields):
        answers = [f"It is {task} m."] * 3 + [f"It is {task + 500} m."]
        return [attempt(text, outcome=n == 3, **fields) for n, text in enumerate(answers)]

    records = [record for task in range(60) for record in group(task, task_id=str(task))]
    assert RewardModel().choose(group(99)) == 0
    assert RewardModel().fit(records).choose(group(99)) == 3


def test_no_outcome_is_read():
    model = RewardModel().fit(history(max))
    for passed in range(3):
        attempts = [attempt("Tall.", n + 1, outcome=n == passed) for n in range(3)]
        assert model.choose(attempts) == 2


def test_a_task_is_judged_by_a_model_that_never_saw_its_outcomes():
    tasks = group_tasks(read_runs(history(max)))
    flipped = group_tasks(read_runs(history(min)))
    own = fold_of(tasks[0][0].family_id)
    changed = [
        new if fold_of(new[0].family_id) == own else old
        for old, new in zip(tasks, flipped, strict=True)
    ]
    before, after = (Chooser().train(given, None) for given in (tasks, changed))
    assert before.data != after.data
    assert merits(tasks[0], before) == merits(tasks[0], after)


def test_bad_input():
    model, silent = RewardModel(), {"messages": [{"role": "user", "content": "?"}], "outcome": 1}
    with pytest.raises(RewardPipelineError, match="at least one attempt"):
        model.choose([])
    assert model.choose([silent]) == 0
    assert model.choose([silent, silent, attempt("No.", 6, result="Error: down")]) == 2


def test_picks_stand_beside_chance_and_the_shortest():
    tasks = group_tasks(read_runs(history(max)))
    found = picks(tasks, Chooser().train(tasks, None))
    assert (found.at_random.value, found.shortest.value) == (0.25, 0.0)
    assert found.chosen.value > 0.8
    assert picks([task[:1] for task in tasks], ScorerModel()) is None
