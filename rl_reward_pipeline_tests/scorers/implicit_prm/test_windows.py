from hypothesis import given, settings
from hypothesis import strategies as st

from rl_reward_pipeline.core.trajectory import Message, Step
from rl_reward_pipeline.scorers.implicit_prm.windows import windowed
from rl_reward_pipeline_tests.builders import make_run, shell_step


def encode(texts):
    return [list(text.encode()) for text in texts]


def scored_bytes(cut):
    return bytes(window.tokens[place] for window in cut.windows for place in window.scored)


def test_only_what_the_agent_wrote_is_scored():
    run = make_run("r", [Step(text="ls", reasoning="Look.", replies=(Message("tool", "a.py"),))])
    assert scored_bytes(windowed(run, encode, 512)) == b"Look.\nls"


def test_the_outcome_is_not_in_the_text():
    run = make_run("r", [shell_step("ls")], outcome=0, error="it failed")
    assert (
        windowed(run, encode, 512).windows == windowed(run.without_outcome(), encode, 512).windows
    )


def test_a_later_window_keeps_the_prompt_and_what_came_just_before():
    steps = [shell_step("cat log", "x" * 5000 + " the end"), Step(text="done")]
    cut = windowed(make_run("r", steps, prompt="Read the log."), encode, 128)
    assert len(cut.windows) == 2
    assert bytes(cut.windows[1].tokens).startswith(b"Read the log.x")
    assert bytes(cut.windows[1].tokens).endswith(b"the end\n\nassistant:\ndone")
    assert cut.out_of_view[0] == 0 and cut.out_of_view[1] > 5000


texts = st.builds(lambda text, times: text * times, st.text(max_size=5), st.integers(0, 60))


@settings(derandomize=True, deadline=None)
@given(texts, st.lists(st.tuples(texts, texts), max_size=6), st.integers(32, 200))
def test_every_written_token_is_scored_once_in_a_window_that_fits(prompt, turns, size):
    steps = [Step(text=text, replies=(Message("user", reply),)) for text, reply in turns]
    cut = windowed(make_run("r", steps, prompt=prompt), encode, size)
    assert scored_bytes(cut) == "".join(text for text, _ in turns).encode()
    assert cut.written == tuple(len(text.encode()) for text, _ in turns)
    assert all(len(window.tokens) <= size and window.scored[0] >= 1 for window in cut.windows)
