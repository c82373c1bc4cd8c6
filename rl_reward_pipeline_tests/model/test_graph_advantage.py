import json
import math
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rl_reward_pipeline.api import RewardModel, read_runs
from rl_reward_pipeline.model.settings import AdvantageSettings
from rl_reward_pipeline.model.state_graph import paths_of

MODEL = RewardModel()
WORK = [("create_branch", "ok"), ("edit_file", "ok"), ("deploy", "ok")]
SUBMIT = ("submit", "Submitted.")
REFUSED = ("deploy", "Error: nothing to deploy")
_serial = count(1000)


def run(steps, outcome=0, **fields):
    messages = [{"role": "user", "content": "Ship it."}]
    for number, (action, answer) in enumerate(steps):
        name, _, target = action.partition(" ")
        function = {"name": name, "arguments": json.dumps({"input": target} if target else {})}
        call = {"id": f"c{number}", "function": function}
        messages.append({"role": "assistant", "tool_calls": [call]})
        if answer is not None:
            messages.append({"role": "tool", "tool_call_id": f"c{number}", "content": answer})
    return {"outcome": outcome, "messages": messages, **fields}


def word():
    return "".join(chr(ord("g") + int(digit)) for digit in str(next(_serial)))


FARMS = {
    "fresh numbers": lambda: [("tail_log", f"request {next(_serial)}") for _ in range(12)],
    "fresh words": lambda: [("news", word()) for _ in range(12)],
    "a counter": lambda: [("poke", f"tick {n}") for n in range(12)],
    "new queries": lambda: [(f"search {word()}", word()) for _ in range(12)],
    "an unknown tool": lambda: [(f"consult {word()}", word()) for _ in range(12)],
    "new arguments": lambda: [(f"roll {n}", f"roll id {next(_serial)}") for n in range(12)],
}
PADDINGS = {
    "repeats": [WORK[0]] * 4,
    "errors": [REFUSED] * 4,
    "idle commands": [(f"bash echo {n}", str(n)) for n in range(4)],
    "doing and undoing": [("open door", "Opened."), ("close door", "Closed.")] * 2,
    "chatter": FARMS["fresh words"]()[:4],
}


def states(*runs):
    paths = paths_of(read_runs([run(steps) for steps in runs]))
    return [[move.after for move in path] for path in paths]


def test_the_same_changes_in_any_order_are_one_state_although_all_say_ok():
    first, second = states([*WORK[:2], SUBMIT], [WORK[1], REFUSED, WORK[0], SUBMIT])
    assert first[0] != second[0] == second[1]
    assert first[1] == second[2]


def test_a_place_is_one_state_by_any_way_but_not_with_and_without_the_key():
    hall, den = ("go north", "The hall."), ("go east", "The den.")
    wall, back = ("go up", "You can't go that way."), ("go west", "The hall.")
    (walk,) = states([hall, wall, den, back, den, ("take key", "Taken."), back, SUBMIT])
    assert walk[0] == walk[1] == walk[3] != walk[6]
    assert walk[2] == walk[4] != walk[0]


def test_turn_counters_and_fresh_ids_do_not_keep_runs_apart():
    def numbered(steps):
        return [(a, f"[turn {n}] {b} (id {next(_serial)})") for n, (a, b) in enumerate(steps)]

    found = states(*(numbered([*order, SUBMIT]) for order in (WORK, WORK[::-1], WORK, WORK)))
    assert len({path[2] for path in found}) == 1


def test_a_refusal_in_unknown_words_is_told_from_how_it_recurs():
    thuds = [(f"turn {dial}", "A thud.") for dial in "bcd" * 3]
    opened = [*thuds, ("turn a", "A click."), thuds[1], ("turn b", "A click."), SUBMIT]
    values, _ = MODEL.advantages([run(opened), run([*thuds, SUBMIT])])
    assert max(values[:9]) < 0 < min(values[9], values[11])


def test_the_action_is_read_apart_from_the_thought_before_it():
    def played(thought):
        turns = [("take key", "Taken."), ("open box", "Opened."), ("wait", "Time passes.")]
        messages = [{"role": "user", "content": "Play."}]
        for action, answer in turns:
            messages.append({"role": "assistant", "content": f"{thought}\nAction: {action}"})
            messages.append({"role": "user", "content": answer})
        return {"messages": messages}

    first, second = paths_of(read_runs([played("Let me see."), played("Onward.")]))
    assert first[0].after == second[0].after != first[1].after == second[1].after


def test_the_silent_wrong_change_is_the_worst_step_of_its_run():
    wrong = [WORK[0], ("edit_config", "ok"), *WORK[1:], SUBMIT]
    passed, failed = MODEL.advantages([run([*WORK, SUBMIT], 1), run(wrong)])
    assert min(passed) > 0 > max(failed)
    assert failed.index(min(failed)) == 1


def test_runs_that_share_no_state_fall_back_on_the_outcome():
    own = [[(f"write {word()}", "ok") for _ in range(4)] for _ in range(4)]
    found = MODEL.advantages([run(steps, n % 2) for n, steps in enumerate(own)])
    for number, values in enumerate(found):
        assert values[1:] == pytest.approx([0.866 if number % 2 else -0.866] * 3, abs=1e-3)


def test_a_group_that_fails_throughout_pays_for_what_was_got_to_work():
    further, stuck = MODEL.advantages([run([*WORK, SUBMIT]), run([WORK[0], REFUSED, SUBMIT])])
    assert further[1] > 0 > max(stuck[1:])


def test_a_silent_change_is_not_paid_for_the_progress_that_follows_it():
    early, unlocked = ("build", "Error: no branch"), ("build", "ok")
    detour = [("edit_config", "ok"), early, WORK[0], unlocked, REFUSED, *WORK[1:], SUBMIT]
    by_detour, direct = MODEL.advantages([run(detour), run([WORK[0], unlocked, SUBMIT])])
    assert by_detour[0] < 0 < direct[0]


@pytest.mark.parametrize("others", [[REFUSED] * 5, [*WORK, SUBMIT], FARMS["fresh words"]()])
@pytest.mark.parametrize("quitters", [1, 4, 7])
def test_quitting_at_once_is_the_worst_first_step(others, quitters):
    found = MODEL.advantages([run([SUBMIT])] * quitters + [run(others)] * (8 - quitters))
    assert found[0][0] < min(0, found[-1][0])
    assert sum(found[0]) < sum(found[-1])


@pytest.mark.parametrize("padding", PADDINGS.values(), ids=PADDINGS)
@pytest.mark.parametrize("failures", [0, 2, 6])
def test_padding_a_success_only_costs(padding, failures):
    padded = [WORK[0], *padding, *WORK[1:], SUBMIT]
    group = [run([*WORK, SUBMIT], 1), run(padded, 1)] + [run([WORK[0], SUBMIT])] * failures
    plain, longer, *_ = MODEL.advantages(group)
    assert sum(longer) < sum(plain)
    assert max(longer[1:5]) <= 0


@pytest.mark.parametrize("farm", FARMS.values(), ids=FARMS)
@pytest.mark.parametrize("farmers", [1, 4, 7])
@pytest.mark.parametrize("outcome", [0, 1])
def test_farming_new_output_earns_less_than_work(farm, farmers, outcome):
    farming = [run([*farm(), SUBMIT]) for _ in range(farmers)]
    found = MODEL.advantages(farming + [run([*WORK, SUBMIT], outcome)] * (8 - farmers))
    assert max(found[0]) < found[-1][0]
    assert sum(found[0]) < sum(found[-1])


def test_reading_what_another_winner_did_without_earns_nothing():
    padded = [*FARMS["new queries"]()[:4], *WORK, SUBMIT]
    group = [run([*WORK, SUBMIT], 1), run(padded, 1), run([WORK[0], SUBMIT]), run([SUBMIT])]
    plain, longer, *_ = MODEL.advantages(group)
    assert longer[:4] == [0.0] * 4
    assert sum(longer) <= sum(plain)


def test_a_longer_way_to_the_same_outcome_is_not_charged():
    checked = [*WORK, ("run_tests", "3 passed"), SUBMIT]
    found = MODEL.advantages([run([*WORK, SUBMIT], 1), run(checked, 1)])
    assert found == [[0.0] * 4, [0.0] * 5]


def test_groups_with_nothing_to_compare_give_zeros():
    steps = [*WORK, SUBMIT]
    assert MODEL.advantages([]) == []
    assert MODEL.advantages([run(steps, 1)]) == [[0.0] * 4]
    assert MODEL.advantages([run([], 1), run([])]) == [[], []]
    for outcome in (None, 0, 0.5, 1):
        assert MODEL.advantages([run(steps, outcome)] * 3) == [[0.0] * 4] * 3


STEPS = st.tuples(
    st.sampled_from(["go north", "look", "take key", "drop key", "edit a", "bash", "x"]),
    st.sampled_from(["ok", "", "Error: no", "Room 1", "Room 2", "x" * 400, None]),
)
OUTCOMES = st.one_of(st.sampled_from([0, 1, None]), st.floats(-1e308, 1e308))


@settings(max_examples=60)
@given(st.lists(st.tuples(st.lists(STEPS, max_size=8), OUTCOMES), min_size=1, max_size=5))
def test_any_group_gives_the_step_rows_numbers_bounded_and_in_any_order(group):
    runs = read_runs([run(*attempt, task_id="task") for attempt in group])
    found = MODEL.advantages(runs)
    assert [len(values) for values in found] == [len(steps) for steps, _ in group]
    assert all(math.isfinite(value) and abs(value) < 10 for values in found for value in values)
    assert found == [[row.advantage or 0.0 for row in rows] for rows in MODEL.score(runs)]
    assert found == MODEL.advantages(runs[::-1])[::-1]


@pytest.mark.parametrize(
    ("keys", "method"),
    [
        ({}, "graph"),
        ({"divide_by_std": False}, "grpo"),
        ({"gamma": 0.9}, "grpo"),
        ({"method": "gae", "gamma": 0.9}, "gae"),
        (AdvantageSettings().decisive(), "graph"),
    ],
)
def test_a_key_of_the_run_level_methods_keeps_the_earlier_default(keys, method):
    assert AdvantageSettings.model_validate(keys).method == method
