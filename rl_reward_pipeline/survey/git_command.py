"""Running git so that it asks nothing, runs nothing of the repository's, and ends in time."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import cast

from rl_reward_pipeline.core.errors import SourceError

_ENVIRONMENT = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
    "GIT_NO_REPLACE_OBJECTS": "1",
    # Only a fetch lifts this, so reading a partial clone never calls its remote.
    "GIT_ALLOW_PROTOCOL": "none",
}
_CONFIG = {"core.hooksPath": os.devnull, "core.fsmonitor": "false", "gc.autoDetach": "false"}


def run_git(
    git_dir: Path,
    arguments: Sequence[str],
    *,
    seconds: float = 120,
    stdin: bytes = b"",
    config: Mapping[str, str] | None = None,
    environment: Mapping[str, str] | None = None,
    watch: Callable[[float], None] = lambda elapsed: None,
) -> bytes:
    """The command's output. `watch` is called while it runs, and stops it by raising."""
    try:
        from git import Git
    except ImportError as error:
        raise SourceError("git is not installed; install it to survey repositories") from error

    with tempfile.TemporaryFile() as given:
        given.write(stdin)
        given.seek(0)
        # With a session of its own git has no terminal to ask on, and its children end with it.
        running = Git().execute(
            ["git", f"--git-dir={git_dir}", *arguments],
            istream=given,
            as_process=True,
            start_new_session=True,
            env=_ENVIRONMENT
            | _as_variables(_CONFIG | dict(config or {}))
            | dict(environment or {}),
        )
        process = cast(subprocess.Popen[bytes], running.proc)
        output, errors = _wait(process, seconds, watch)
    if process.returncode:
        raise SourceError(_cause(errors.decode(errors="replace")))
    return output


def _as_variables(config: Mapping[str, str]) -> dict[str, str]:
    """Settings that reach neither the command line nor the disk, after any that the user set."""
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(first + len(config))}
    for number, (key, value) in enumerate(config.items(), first):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables


def _wait(
    process: subprocess.Popen[bytes], seconds: float, watch: Callable[[float], None]
) -> tuple[bytes, bytes]:
    started = time.monotonic()
    try:
        while (elapsed := time.monotonic() - started) < seconds:
            watch(elapsed)
            with suppress(subprocess.TimeoutExpired):
                return process.communicate(timeout=0.2)
        raise SourceError(f"git took more than {seconds:g} s")
    finally:
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _cause(errors: str) -> str:
    lines = errors.strip().splitlines() or ["git failed"]
    fatal = [line for line in lines if line.startswith(("fatal: ", "ssh: "))]
    return (fatal or lines)[0].removeprefix("fatal: ")
