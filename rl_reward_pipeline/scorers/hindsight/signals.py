"""Every signal: its prior weight in the reward, and how it is put into words.

A signal's strength is 0 to 1. It adds strength times `reward` to the step's value. Errors,
repetition and the other attempts carry the score for every kind of run. Any further signal is
confined to the kind of run that it suits, since elsewhere its noise would drown them.
"""

from typing import NamedTuple

from rl_reward_pipeline.scorers.hindsight.settings import SignalGroup


class Signal(NamedTuple):
    reward: float
    phrase: str  # `%s` takes a finding's details
    faint: str = ""  # said instead where the strength is too low for `phrase` to be true


Finding = tuple[int, str, float, tuple[object, ...]]
"""A position among the run's steps, a signal's name, its strength, and details for its phrase."""

SIGNAL_GROUPS: dict[SignalGroup, dict[str, Signal]] = {
    "results": {
        "error": Signal(-1.5, "ended in an error"),
        "fatal": Signal(-14, "its failure ended the run"),
        "trouble": Signal(-1, "its result says %s"),
        "flagged": Signal(-1, "reported success, but a check found fault with it"),
        "empty": Signal(-1, "returned nothing"),
        "informative": Signal(1, "returned something new"),
        "went_through": Signal(1, "went through"),
        "confirmed": Signal(4, "is recorded as done"),
        "idle": Signal(-1.5, "does no work"),
    },
    "repetition": {
        "same_call": Signal(-3, "repeats step %s%s"),
        "same_result": Signal(-2.5, "got the same %s as step %s"),
        "like_earlier_action": Signal(-1, "resembles step %s"),
        "like_earlier_result": Signal(-1, "its result resembles that of step %s"),
        "like_previous_action": Signal(-1, "differs little from the step before"),
        "like_previous_result": Signal(-1, "its result differs little from the one before"),
        "like_earlier_thought": Signal(
            -2, "says much the same as step %s", "says in part what step %s said"
        ),
        "like_previous_thought": Signal(
            -1, "its thought has hardly moved on", "its thought overlaps the one before"
        ),
    },
    "progress": {
        "repairs": Signal(1.5, "gets past the error of step %s"),
        "reworks": Signal(
            2, "runs cleanly, unlike the similar step %s", "runs cleanly after step %s failed"
        ),
        "on_request": Signal(3, "uses the words of the request"),
        "omits_request": Signal(-1, "leaves out %s, which the request names"),
    },
    "other_attempts": {
        "winning_action": Signal(
            5,
            "resembles how a successful attempt finished",
            "shares words with one of a successful attempt's later steps",
        ),
        "winning_result": Signal(
            5,
            "its result resembles a successful attempt's last ones",
            "its result shares words with one of a successful attempt's later ones",
        ),
        "winning_change": Signal(4, "%s of %s successful attempts made this change"),
        "losing_change": Signal(-4, "no successful attempt made this very call (%s succeeded)"),
        "common_change": Signal(2, "%s of %s other attempts made this change"),
        "rare_change": Signal(-2, "%s of %s other attempts did without this very call"),
    },
    "changes": {
        "suspect_change": Signal(-1.5, "is %s in a run that failed"),
        "failed_change": Signal(-2, "its change may not have gone through"),
    },
    "evidence": {
        "unsupported": Signal(-0.5, "states %s, which no result showed"),
        "supplies": Signal(0.5, "found %s, which the answer states"),
    },
    "outcome": {
        "succeeded": Signal(0.5, "the run succeeded"),
        "failed": Signal(-0.25, "the run failed"),
        "finishes": Signal(1.5, "completes the task"),
        "falls_short": Signal(-1, "ends the run with the task not done"),
    },
}

SIGNALS = {name: signal for group in SIGNAL_GROUPS.values() for name, signal in group.items()}
PRIOR = {name: float(signal.reward) for name, signal in SIGNALS.items()}
