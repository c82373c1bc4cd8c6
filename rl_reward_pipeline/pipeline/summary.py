"""What `rl-reward run` says of a night."""

from dataclasses import dataclass

from rl_reward_pipeline.sources.account import Account


@dataclass(frozen=True, slots=True)
class FailedCheck:
    name: str
    message: str
    is_error: bool  # else a warning


@dataclass(frozen=True, slots=True)
class Summary:
    trajectories: int
    steps: int
    scored: int
    rejected: int
    added: int
    changed: int
    incomplete: int  # runs on which a scorer failed; the next run asks it again
    unreachable_sources: list[str]
    unreachable_repositories: list[str]
    failed_checks: list[FailedCheck]
    to_mend: list[str]  # the agent's commonest kinds of failure, then the harness's
    plain_trust: str
    trust: str | None  # in the rewards, with its figures
    reports: list[str]
    seconds: float
    sources: list[Account]
