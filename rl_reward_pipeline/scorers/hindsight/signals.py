"""Every signal: its prior weight in the reward, and how it is put into words.

A signal's strength is 0 to 1. It adds strength times `reward` to the step's value.
"""

from typing import NamedTuple

from rl_reward_pipeline.scorers.hindsight.settings import SignalGroup


class Signal(NamedTuple):
    reward: float
    phrase: str  # `{}` takes a finding's details


Finding = tuple[int, str, float, tuple[object, ...]]
"""A position among the run's steps, a signal's name, its strength, and details for its phrase."""

SIGNAL_GROUPS: dict[SignalGroup, dict[str, Signal]] = {
    "results": {
        "error": Signal(-1.5, "ended in an error"),
        "fatal": Signal(-14, "its failure ended the run"),
        "failed_change": Signal(-2, "its change may not have gone through"),
        "flagged": Signal(-1, "reported success, but a check found fault with it"),
        "empty": Signal(-0.5, "returned nothing"),
        "informative": Signal(2, "returned something new"),
        "answered": Signal(2, "drew an answer from the user"),
        "went_through": Signal(1, "went through"),
        "confirmed": Signal(3, "is recorded as done"),
        "idle": Signal(-5, "does nothing"),
    },
    "repetition": {
        "same_call": Signal(-3, "repeats step {}{}"),
        "same_result": Signal(-3, "got the same {} as step {}"),
        "like_earlier_action": Signal(-1, "resembles step {}"),
        "like_earlier_result": Signal(-1, "its result resembles that of step {}"),
        "like_previous_action": Signal(-1, "differs little from the step before"),
        "like_previous_result": Signal(-1, "its result differs little from the one before"),
    },
    "progress": {
        "on_request": Signal(2, "works on what was asked"),
        "omits_request": Signal(-1, "leaves out {}, which the request names"),
        "repairs": Signal(1.5, "gets past the error of step {}"),
    },
    "other_attempts": {
        "winning_action": Signal(5, "resembles how a successful attempt finished"),
        "winning_result": Signal(5, "its result resembles a successful attempt's last ones"),
        "shared_result": Signal(1, "other attempts ended on a like result"),
        "winning_call": Signal(0.5, "{} of {} successful attempts made this call"),
        "winning_change": Signal(4, "{} of {} successful attempts made this change"),
        "losing_change": Signal(
            -4, "this change went through in no successful attempt ({} succeeded)"
        ),
        "common_change": Signal(2, "{} of {} other attempts made this change"),
        "rare_change": Signal(-2, "{} of {} other attempts did without this change"),
    },
    "changes": {
        "suspect_change": Signal(-1.5, "is {} in a run that failed"),
        "intricate_change": Signal(-1, "sets {} values at once"),
        "redone": Signal(-0.5, "step {} had to redo it"),
        "blocks": Signal(-1, "a further change to the same thing failed at step {}"),
        "unconfirmed": Signal(-0.5, "acts without the user's consent"),
    },
    "evidence": {
        "ungrounded": Signal(-1.5, "uses {}, which nothing before it showed"),
        "unsupported": Signal(-2, "states {}, which no result showed"),
        "supplies": Signal(1, "found {}, which step {} relies on"),
        "misses": Signal(-1, "its results do not mention {}"),
    },
    "conversation": {
        "objection": Signal(-2, "was objected to after step {}"),
        "gives_up": Signal(-1, "says that it cannot find out"),
        "holds_to_rules": Signal(3, "declines a request after checking the facts"),
        "guesses": Signal(-1, "rests on an assumption"),
    },
    "history": {
        "risky_tool": Signal(-3, "other tasks do badly with this tool ({} of {} succeeded)"),
        "safe_tool": Signal(3, "other tasks do well with this tool ({} of {} succeeded)"),
    },
    "outcome": {
        "succeeded": Signal(0.5, "the run succeeded"),
        "failed": Signal(-0.5, "the run failed"),
        "finishes": Signal(1.5, "completes the task"),
        "false_claim": Signal(-0.5, "reports success, but the run failed"),
        "falls_short": Signal(-1, "ends the run with the task not done"),
    },
}

SIGNALS = {name: signal for group in SIGNAL_GROUPS.values() for name, signal in group.items()}
PRIOR = {name: float(signal.reward) for name, signal in SIGNALS.items()}
