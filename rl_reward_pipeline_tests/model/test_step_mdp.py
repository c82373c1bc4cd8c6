import numpy as np

from rl_reward_pipeline.core.trajectory import Step, ToolCall
from rl_reward_pipeline.model.advantage import advantages
from rl_reward_pipeline.model.settings import AdvantageSettings
from rl_reward_pipeline.model.step_mdp import generalised_advantages, process_reward
from rl_reward_pipeline_tests.builders import make_run, shell_step
from rl_reward_pipeline_tests.upstream import close_to, recorded, sound_cases


def whitened(values):
    """Upstream's last step, which we leave to the trainer because it pools runs by length."""
    return list((np.array(values) - np.mean(values)) / (np.std(values, ddof=1) + 1e-8))


def step_rows(case):
    places = list(zip(case["trajectory_ids"], case["step_indices"], strict=True))
    length = max(case["step_indices"]) + 1
    found = {}
    for run in set(case["trajectory_ids"]):
        rewards, values = (
            [dict(zip(places, case[name], strict=True)).get((run, n), 0) for n in range(length)]
            for name in ("rewards", "values")
        )
        mask = [True] * length
        found[run] = generalised_advantages(rewards, values, mask, case["gamma"], case["lam"])
    return [found[run][index] for run, index in places]


@sound_cases("agent_r1_step_gae")
def test_step_gae_matches_agent_r1(given, expected):
    found = step_rows(given)
    assert list(np.add(found, given["values"])) == close_to(expected["returns"])
    assert whitened(found) == close_to(expected["advantages"])


def test_a_single_step_has_a_finite_advantage():
    assert step_rows(recorded("agent_r1_step_gae")["single_step"]["input"]) == [0.75]


@sound_cases("agent_r1_legacy_masked_gae", where=lambda case: "error" not in case["output"])
def test_masked_positions_take_no_credit_and_no_discount(given, expected):
    pooled = []
    for row, mask in enumerate(given["action_mask"]):
        values = given["values"][row]
        found = generalised_advantages(
            given["rewards"][row], values, mask, given["gamma"], given["lam"]
        )
        assert [value is not None for value in found] == [bool(kept) for kept in mask]
        kept = np.flatnonzero(mask)
        assert [found[n] + values[n] for n in kept] == close_to(expected["returns"][row])
        pooled += [found[n] for n in kept]
    assert whitened(pooled) == close_to([value for row in expected["advantages"] for value in row])


def test_each_tool_call_has_its_own_cost():
    calls = (
        ToolCall("read", '{"path": "a"}', "text", False),
        ToolCall("read", '{"path": "b"}', "no such file", True),
        ToolCall("read", '{"path": ', "bad arguments", True),
        ToolCall("patch", "*** plain text is this tool's input", "ok", False),
    )
    step = Step(calls=calls, status="failed")
    assert process_reward(step, None, AdvantageSettings()) == close_to(-0.15)
    assert process_reward(shell_step("ls"), 0.25, AdvantageSettings()) == close_to(-0.075)


def gae(*runs, **options):
    rewards = {run.id: [1.0] * len(run.steps) for run in runs}
    return advantages(runs, rewards, AdvantageSettings(method="gae", **options))


def test_the_step_that_leads_where_others_succeeded_gets_the_advantage():
    def path(run_id, choice, outcome):
        steps = [shell_step("ls"), shell_step(choice), shell_step("submit")]
        return make_run(run_id, steps, task_id="task", outcome=outcome)

    runs = [path(f"won{n}", "fix", 1.0) for n in range(4)]
    runs += [path(f"lost{n}", "guess", 0.0) for n in range(4)]
    found = gae(*runs, gae_lambda=0.0)
    assert np.argmax(found["won0"].values) == 1
    assert np.argmin(found["lost0"].values) == 1
    assert found["won0"].values[0] == close_to(0)


def test_the_outcome_is_not_lost_on_a_masked_last_step():
    steps = [shell_step("ls"), Step(), Step("rm x", status="not_reached")]
    won = make_run("won", steps, task_id="task", outcome=1.0)
    lost = make_run("lost", [shell_step("pwd")], task_id="task", outcome=0.0)
    assert gae(won, lost)["won"].values == close_to((1.0, None, None))
