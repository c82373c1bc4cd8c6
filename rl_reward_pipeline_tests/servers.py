"""Real servers on loopback, each in a folder of its own, for as long as a test needs them."""

import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

HOST = "127.0.0.1"
POSTGRES_PASSWORD = "test-server-password"
PATIENCE_SECONDS = 600  # for any one wait. It only keeps a broken test from hanging


def free_port():
    with socket.create_server((HOST, 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, what):
    """The condition's first true value."""
    deadline, pause = time.monotonic() + PATIENCE_SECONDS, 0.05
    while not (found := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
        pause = min(2 * pause, 1)  # asking takes the CPU from what is waited for
    return found


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def missing(what):
    """Skip where a program is not installed, but never in CI, which installs them all."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


@contextmanager
def background(command, *, stop_with=signal.SIGINT, **options):
    """A process in a group of its own, so that its children end with it."""
    process = subprocess.Popen([str(part) for part in command], start_new_session=True, **options)
    try:
        yield process
    finally:
        process.send_signal(stop_with)
        with suppress(subprocess.TimeoutExpired):
            process.wait(30)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def warm_programs():
    """Yields a folder with a `python` and an `rl-reward` that run in forks of one warm process."""
    code = Path(__file__).with_name("warm")
    with TemporaryDirectory() as name:  # pytest's own folders are too long a path for a socket
        folder, address = Path(name), Path(name, "socket")
        client = shlex.join([sys.executable, "-IS", str(code / "client.py"), str(address)])
        for program, options in {"python": "", "rl-reward": "-m rl_reward_pipeline"}.items():
            (folder / program).write_text(f'#!/bin/sh\nexec {client} {options} "$@"\n')
            (folder / program).chmod(0o755)
        serve = [sys.executable, "-P", code / "server.py", address]
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
        with background(serve, stop_with=signal.SIGKILL, **quiet) as server, server.stdout:
            assert server.stdout.readline(), "the warm process did not start"
            yield folder


@contextmanager
def postgres_server():
    """Yields the URL of a new PostgreSQL server."""
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    initdb = shutil.which("initdb", path=os.pathsep.join([*debian, os.environ["PATH"]]))
    if initdb is None:
        missing("PostgreSQL")
    programs, port = Path(initdb).parent, free_port()
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    with TemporaryDirectory() as folder:
        data, password = Path(folder, "data"), Path(folder, "password")
        password.write_text(POSTGRES_PASSWORD)
        if user:
            shutil.chown(folder, user)
        quiet = {"user": user, "cwd": folder, "stdout": subprocess.DEVNULL}
        login = ["-U", "postgres", "-A", "scram-sha-256", "--pwfile", password]
        subprocess.run([initdb, "-D", data, "-E", "UTF8", "-N", *login], check=True, **quiet)
        serve = [programs / "postgres", "-D", data, "-h", HOST, "-p", port, "-k", folder, "-F"]
        with background(serve, stderr=subprocess.DEVNULL, **quiet):
            ready = [programs / "pg_isready", "-q", "-h", HOST, "-p", str(port)]
            wait_for(lambda: subprocess.call(ready) == 0, "PostgreSQL")
            yield f"postgresql+psycopg2://postgres:{POSTGRES_PASSWORD}@{HOST}:{port}/postgres"
