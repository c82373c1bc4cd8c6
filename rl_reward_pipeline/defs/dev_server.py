"""Running Dagster's UI and daemon for one project, and leaving no process behind."""

import os
import runpy
import signal
import socket
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import dagster as dg
import psutil
from filelock import FileLock, Timeout

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.interrupts import raising_interrupts
from rl_reward_pipeline.defs.instance import WORKSPACE_FILE, dagster_environment
from rl_reward_pipeline.defs.lost_runs import end_lost_runs
from rl_reward_pipeline.defs.ui_record import HOST, UiRecord, last_ui, save_ui
from rl_reward_pipeline.pipeline.config import Config

_GRACE_SECONDS = 10


@contextmanager
def only_ui(config: Config) -> Iterator[None]:
    """Two daemons on one instance would start everything twice."""
    config.state_dir.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(config.state_dir / "ui.lock").acquire(blocking=False)
    except Timeout:
        other = last_ui(config)
        where = f": Dagster is at {other.url} and the viewer at {other.viewer_url}"
        known = f"{where} (process {other.pid})" if other.pid else ""
        raise UsageError(f"`rl-reward ui` is already running for this project{known}.") from None
    with held:
        _stop(last_ui(config).children)  # Dagster's services outlive a parent that was killed
        yield


def port_fault(port: int) -> str | None:
    """Why the port cannot be served on."""
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        holder = _holder(port)
        return f"is in use by {holder}" if holder else f"cannot be used ({error.strerror})"
    return None


def serve_dagster(config: Config, record: UiRecord) -> None:
    """Until Ctrl-C or SIGTERM. Call it inside `only_ui`."""
    os.environ.update(dagster_environment(config))
    with dg.DagsterInstance.get() as instance:
        end_lost_runs(instance, by_command=False, daemon_is_down=True)
    # A shell ignores SIGINT in background jobs, and Dagster would then ignore SIGTERM too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    warnings.filterwarnings("ignore", message="Function `dev_command` is superseded")
    options = ["--workspace", str(WORKSPACE_FILE), "--host", HOST, "--port", str(record.port)]
    sys.argv = ["dagster", "dev", *options]
    with suppress(KeyboardInterrupt), raising_interrupts(), _ending_children(config, record):
        runpy.run_module("dagster", run_name="__main__")


@contextmanager
def _ending_children(config: Config, record: UiRecord) -> Iterator[None]:
    """They are noted on disk, for the next start, in case this process is killed."""
    done = threading.Event()

    def note() -> None:
        nonlocal record
        while not done.wait(1):
            known = {*_living(record.children), *psutil.Process().children(recursive=True)}
            with suppress(psutil.Error, OSError):  # the next turn tries again
                children = tuple(sorted((one.pid, one.create_time()) for one in known))
                if children != record.children:
                    save_ui(config, record := replace(record, children=children))

    noting = threading.Thread(target=note, daemon=True)
    noting.start()
    try:
        yield
    finally:
        done.set()
        noting.join()
        _stop(record.children)


def _living(children: Iterable[tuple[int, float]]) -> Iterator[psutil.Process]:
    for pid, created in children:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if process.create_time() == created and process.status() != psutil.STATUS_ZOMBIE:
                yield process


def _stop(children: Iterable[tuple[int, float]]) -> None:
    for ending in (signal.SIGINT, signal.SIGKILL):
        living = list(_living(children))
        for process in living:
            with suppress(psutil.Error):
                process.send_signal(ending)
        psutil.wait_procs(living, _GRACE_SECONDS)


def _holder(port: int) -> str | None:
    with suppress(psutil.Error):
        for one in psutil.net_connections("tcp"):
            if one.pid and one.status == psutil.CONN_LISTEN and one.laddr and one.laddr[1] == port:
                process = psutil.Process(one.pid)
                name = "Dagster" if "dagster_webserver" in process.cmdline() else process.name()
                return f"{name} (process {one.pid}, started in {process.cwd()})"
    return None
