import time
from contextlib import ExitStack

import pytest

from rl_reward_pipeline_tests.defs.simulated import simulated


@pytest.fixture
def start():
    """`start(config_file)` gives a simulated daemon."""
    with ExitStack() as stack:
        yield lambda config_file: stack.enter_context(simulated(config_file))


@pytest.fixture
def later(monkeypatch):
    """`with later(seconds):` puts the clock forward."""
    now = time.time

    def forward(seconds):
        stack = ExitStack()
        patch = stack.enter_context(monkeypatch.context())
        patch.setattr(time, "time", lambda: now() + seconds)
        return stack

    return forward
