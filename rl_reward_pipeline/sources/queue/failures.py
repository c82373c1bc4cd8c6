"""What a failure's one line of text says about its steps, and about whose fault it was."""

import re

from rl_reward_pipeline.core.trajectory import StepStatus

_NOTHING_RAN = re.compile(
    r"No executable steps|Instruction file not found|No instruction_file|No work performed"
)
_REJECTED_AFTERWARDS = re.compile(r"Pre-flight gate:|Claim verifier:")
_A_STEP_FAILED = re.compile(r"step\(s\) failed")

_EXCUSES = {
    "MISSING_CREDENTIALS": "it lacked credentials",
    "PERMISSION_DENIED|sudo: |not in the sudoers": "it lacked a permission",
    "AMBIGUOUS_REQUIREMENTS": "its requirements were ambiguous",
    "SERVICE_UNAVAILABLE|(?i:connection (?:refused|reset|already closed)|closed the connection)": (
        "a service was down"
    ),
    "SEARCH_NOT_FOUND": "the instruction's search text was not in the file",
    "No executable steps|Instruction file not found|No instruction_file": (
        "it was given nothing that could run"
    ),
    r"Task execution error|Worker error|\bRLM\b|RATE_LIMIT|BACKUP_FAILED": "the executor broke",
}
_EXCUSE_PATTERNS = [(re.compile(pattern), excuse) for pattern, excuse in _EXCUSES.items()]


def implied_status(error: str, step_count: int) -> StepStatus:
    """The status of every step of a failed task that kept no results."""
    if _NOTHING_RAN.search(error):
        return "not_reached"
    if _REJECTED_AFTERWARDS.search(error):
        return "ok"
    return "failed" if step_count == 1 and _A_STEP_FAILED.search(error) else "unknown"


def excuse_for(evidence: str, *, writes_files: bool) -> str | None:
    """Why the agent could not have avoided this failure, if it could not."""
    if "Claim verifier:" in evidence and not writes_files:
        return "the verifier wants files, which shell and SQL work does not leave"
    return next((excuse for pattern, excuse in _EXCUSE_PATTERNS if pattern.search(evidence)), None)
