from rl_reward_pipeline.core.diagnosis import FAILURE_KINDS, Diagnosis
from rl_reward_pipeline.diagnosis.ranking import rank_kinds


def found(name, kind, mistake=None, fix=None, by="strong", agent=None):
    return Diagnosis(
        name, name, 0, 0.5, (), True, kind, "It erred.", "", fix, by, agent, None, mistake
    )


def test_mistakes_that_are_worded_alike_are_one_habit():
    wordings = {
        "lone": ("sorted dates as text", "Parse dates before comparing them."),
        "a1": ("simulated missing data", "Forbid simulated data when a file is missing."),
        "b1": ("quoted prices from memory", "Require a source for each price."),
        "a2": ("used simulated data as real", "Report a missing file; never simulate its data."),
        "a3": ("simulating the data", "Stop and report when data is missing."),
        "b2": ("recalled a price from memory", "Have the agent cite a source for prices."),
    }
    (kind,) = rank_kinds(found(name, "invented_fact", *words) for name, words in wordings.items())
    assert [habit.runs for habit in kind.habits] == [("a1", "a2", "a3"), ("b1", "b2")]
    assert kind.fix in [wordings[name][1] for name in ("a1", "a2", "a3")]


def test_the_signals_alone_give_each_kind_its_agents_and_a_general_fix():
    kinds = ["other"] * 4 + ["loop"] * 3
    loop, other = rank_kinds(
        found(str(n), kind, fix="About one task.", by="signals", agent="ab"[n % 2])
        for n, kind in enumerate(kinds)
    )
    assert (loop.agents, loop.fix) == ({"a": 2, "b": 1}, FAILURE_KINDS["loop"].mend)
    assert other.name == "other"


def test_the_fix_for_one_run_does_not_stand_for_many():
    fixes = ["Parse dates.", "Count rows twice.", "Mind the units.", "Open attachments."]
    many = [found(fix, "wrong_solution", fix=fix) for fix in fixes]
    assert rank_kinds(many)[0].fix == FAILURE_KINDS["wrong_solution"].mend
    assert rank_kinds(many[:1])[0].fix == fixes[0]
