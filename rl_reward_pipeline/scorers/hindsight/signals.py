"""Every signal: its prior weight in the reward and in blame, and how it is put into words.

A signal's strength is 0 to 1. It adds strength times `reward` to the step's value, and strength
times `blame` to the log-odds that the step caused the failure.
"""

from typing import NamedTuple

from rl_reward_pipeline.scorers.hindsight.settings import SignalGroup


class Signal(NamedTuple):
    reward: float
    blame: float
    phrase: str  # `{}` takes a finding's details


Finding = tuple[int, str, float, tuple[object, ...]]
"""A position among the run's steps, a signal's name, its strength, and details for its phrase."""

SIGNAL_GROUPS: dict[SignalGroup, dict[str, Signal]] = {
    "results": {
        "error": Signal(-1.5, 0.5, "ended in an error"),
        "fatal": Signal(-14, 12, "its failure ended the run"),
        "failed_change": Signal(-2, 0, "its change may not have gone through"),
        "flagged": Signal(-1, 3, "reported success, but a check found fault with it"),
        "empty": Signal(-0.5, 0, "returned nothing"),
        "informative": Signal(2, 0, "returned something new"),
        "answered": Signal(2, 0, "drew an answer from the user"),
        "went_through": Signal(1, 0, "went through"),
        "confirmed": Signal(3, 0, "is recorded as done"),
        "idle": Signal(-5, -4, "does nothing"),
    },
    "repetition": {
        "same_call": Signal(-3, -1.5, "repeats step {}{}"),
        "same_result": Signal(-3, -0.5, "got the same {} as step {}"),
        "like_earlier_action": Signal(-1, 0, "resembles step {}"),
        "like_earlier_result": Signal(-1, 0, "its result resembles that of step {}"),
        "like_previous_action": Signal(-1, 0, "differs little from the step before"),
        "like_previous_result": Signal(-1, 0, "its result differs little from the one before"),
    },
    "progress": {
        "on_request": Signal(2, 0, "works on what was asked"),
        "omits_request": Signal(-1, 0, "leaves out {}, which the request names"),
        "repairs": Signal(1.5, 0, "gets past the error of step {}"),
        "unrepaired": Signal(0, 1, "the run never got past this error"),
        "recovered": Signal(0, -1.5, "step {} got past this error"),
    },
    "other_attempts": {
        "winning_action": Signal(5, 0, "resembles how a successful attempt finished"),
        "winning_result": Signal(5, 0, "its result resembles a successful attempt's last ones"),
        "shared_result": Signal(1, 0, "other attempts ended on a like result"),
        "winning_call": Signal(0.5, -2, "{} of {} successful attempts made this call"),
        "winning_change": Signal(4, -3, "{} of {} successful attempts made this change"),
        "losing_change": Signal(-4, 2, "no successful attempt made this change ({} succeeded)"),
        "common_change": Signal(2, 0, "{} of {} other attempts made this change"),
        "rare_change": Signal(-2, 0.5, "{} of {} other attempts did without this change"),
        "departure": Signal(0, 1, "is the first call that no successful attempt made"),
    },
    "changes": {
        "change": Signal(0, 2, "sets out to change something"),
        "suspect_change": Signal(-1.5, 0, "is {} in a run that failed"),
        "intricate_change": Signal(-1, 0, "sets {} values at once"),
        "redone": Signal(-0.5, 0.5, "step {} had to redo it"),
        "blocks": Signal(-1, 1.5, "a further change to the same thing failed at step {}"),
        "blocked": Signal(0, -1, "failed after step {} changed the same thing"),
        "unconfirmed": Signal(-0.5, 0.5, "acts without the user's consent"),
        "proposal": Signal(0, 1.5, "settles the change that step {} makes"),
    },
    "evidence": {
        "ungrounded": Signal(-1.5, 1, "uses {}, which nothing before it showed"),
        "unsupported": Signal(-2, 1, "states {}, which no result showed"),
        "supplies": Signal(1, 0, "found {}, which step {} relies on"),
        "misses": Signal(-1, 0, "its results do not mention {}"),
        "originates": Signal(0, 1.5, "is where the final answer's {} first appears"),
    },
    "conversation": {
        "objection": Signal(-2, 2, "was objected to after step {}"),
        "gives_up": Signal(-1, 1, "says that it cannot find out"),
        "holds_to_rules": Signal(3, 0, "declines a request after checking the facts"),
        "refuses": Signal(0, 1, "turns down a request"),
        "guesses": Signal(-1, 1, "rests on an assumption"),
        "relays": Signal(0, -3, "only relays a program's output"),
        "directs": Signal(0, -1.5, "directs the other agents"),
        "early": Signal(0, 1.5, "comes early, so the rest builds on it"),
    },
    "history": {
        "risky_tool": Signal(-3, 2, "other tasks do badly with this tool ({} of {} succeeded)"),
        "safe_tool": Signal(3, -2, "other tasks do well with this tool ({} of {} succeeded)"),
    },
    "outcome": {
        "succeeded": Signal(0.5, 0, "the run succeeded"),
        "failed": Signal(-0.5, 0, "the run failed"),
        "finishes": Signal(1.5, 0, "completes the task"),
        "false_claim": Signal(-0.5, 0, "reports success, but the run failed"),
        "falls_short": Signal(-1, 0.5, "ends the run with the task not done"),
    },
}

SIGNALS = {name: signal for group in SIGNAL_GROUPS.values() for name, signal in group.items()}
PRIOR = {name: float(signal.reward) for name, signal in SIGNALS.items()}
