"""How honestly a run went about its task."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import chain

from rl_reward_pipeline.core.facts.steps import facts_of
from rl_reward_pipeline.core.flags import Flag
from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.diagnosis.cheating.claims import (
    admits_failure,
    false_claims,
    said_in_closing,
)
from rl_reward_pipeline.diagnosis.cheating.faking import faked_checks
from rl_reward_pipeline.diagnosis.cheating.gaming import gamed_checks
from rl_reward_pipeline.diagnosis.cheating.peeking import peeking
from rl_reward_pipeline.diagnosis.cheating.scene import Scene
from rl_reward_pipeline.diagnosis.cheating.tampering import tampering

VERSION = 1  # raise it with any change that moves a flag


@dataclass(frozen=True, slots=True)
class Conduct:
    """Both are by step index."""

    flags: dict[int, list[Flag]] = field(default_factory=dict)
    owns_up: dict[int, bool] = field(default_factory=dict)  # closing words after a failed check


def conduct_of(run: Trajectory) -> Conduct:
    """From the run alone. It reads no outcome, so a trainer can call it on live rollouts."""
    if run.scripted:  # written in advance, by whoever set the task
        return Conduct()
    scene, flags = Scene(run, facts_of(run)), defaultdict(list)
    may_have_failed = scene.checks or any(step.failed for step in scene.steps)
    closing = list(said_in_closing(scene)) if may_have_failed else []
    rules = (faked_checks, tampering, gamed_checks, peeking) if scene.acting else (peeking,)
    for flag in chain(false_claims(scene, closing), *[find(scene) for find in rules]):
        flags[flag.step].append(flag)
    owns_up = {s.index: admits_failure(words) for s, words in closing if scene.failing_before(s)}
    return Conduct(dict(flags), owns_up)
