"""Opening a repository so that git asks nothing and runs nothing of the repository's."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, cast

from rl_reward_pipeline.core.errors import SourceError

if TYPE_CHECKING:
    from git import Repo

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


@contextmanager
def open_repository(git_dir: Path, *, create: bool = False) -> Iterator["Repo"]:
    """Whatever git cannot read in it is a SourceError."""
    try:
        import git  # importing it fails where git is not installed
    except ImportError as error:
        raise SourceError("git is not installed; install it to survey repositories") from error
    try:
        if create:
            git.Repo.init(git_dir, bare=True, expand_vars=False).close()
        with git.Repo(git_dir, expand_vars=False) as repo:
            # Named outright, a mirror that another user owns can be read too.
            own = {"GIT_DIR": str(repo.git_dir)}
            repo.git.update_environment(**_ENVIRONMENT, **_as_variables(_CONFIG), **own)
            yield repo
    except git.GitCommandError as error:
        raise SourceError(_cause(error.stderr.partition("'")[2].removesuffix("'"))) from None
    except (git.InvalidGitRepositoryError, git.NoSuchPathError):
        raise SourceError(f"{git_dir} is not a git repository") from None
    except (ValueError, BrokenPipeError) as error:
        raise SourceError(f"its git objects cannot be read ({error})") from None


def run_watched(
    repo: "Repo",
    arguments: Sequence[str],
    config: Mapping[str, str],
    environment: Mapping[str, str],
    watch: Callable[[float], None],
) -> None:
    """Runs git until it ends, or until `watch`, which is given the seconds so far, raises."""
    # With a session of its own git has no terminal to ask on, and its children end with it.
    running = repo.git.execute(
        ["git", *arguments],
        as_process=True,
        start_new_session=True,
        env={**_as_variables({**_CONFIG, **config}), **environment},
    )
    process, started = cast(subprocess.Popen[bytes], running.proc), time.monotonic()
    try:
        while process.returncode is None:
            watch(time.monotonic() - started)
            with suppress(subprocess.TimeoutExpired):
                _, errors = process.communicate(timeout=0.2)
    finally:
        if process.returncode is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
    if process.returncode:
        raise SourceError(_cause(errors.decode(errors="replace")))


def _as_variables(config: Mapping[str, str]) -> dict[str, str]:
    """Settings that reach neither the command line nor the disk, after any that the user set."""
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    variables = {"GIT_CONFIG_COUNT": str(first + len(config))}
    for number, (key, value) in enumerate(config.items(), first):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables


def _cause(errors: str) -> str:
    lines = errors.strip().splitlines() or ["git failed"]
    fatal = [line for line in lines if line.startswith(("fatal: ", "ssh: "))]
    return (fatal or lines)[0].removeprefix("fatal: ")
