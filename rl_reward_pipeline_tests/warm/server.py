"""Imports the package and its libraries once, and runs each client's program in a fork.

A fork has the client's arguments, folder, environment and standard streams, and shares no state
with the other forks, so a command costs only its own work and not seconds of imports.
"""

import gc
import marshal
import multiprocessing
import os
import runpy
import socket
import socketserver
import sys
import tempfile
import time
from importlib import import_module

# Only the speed of the tests depends on this list.
PRELOADED = [
    "rl_reward_pipeline.api",
    "rl_reward_pipeline.cli.main",
    "rl_reward_pipeline.defs.local_run",
    "dagster._core.storage.event_log",
    "dagster._core.storage.runs",
    "dagster._core.storage.schedules",
    "openai",
    "pandas",
    "pyarrow.parquet",
    "rich.table",
    "sklearn.linear_model",
    "torch",
]
READ_AT_START = ("PYTHON", "LANG", "LC_")


def read_at_start(environment):
    return {name: value for name, value in environment.items() if name.startswith(READ_AT_START)}


def run_program(streams, arguments, folder, environment):
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    if arguments[0] not in ("-c", "-m") or read_at_start(environment) != read_at_start(os.environ):
        os.execve(sys.executable, [sys.executable, *arguments], environment)
    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    tempfile.tempdir = None
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    sys.stdout = open(1, "w", closefd=False)  # noqa: SIM115
    sys.stderr = open(2, "w", buffering=1, errors="backslashreplace", closefd=False)  # noqa: SIM115
    option, program, *rest = arguments
    sys.argv = [option, *rest]
    if option == "-m":
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    else:
        exec(program, {"__name__": "__main__"})


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        _, streams, _, _ = socket.recv_fds(self.request, 1, 3)
        request = (streams, *marshal.load(self.rfile))
        program = multiprocessing.get_context("fork").Process(target=run_program, args=request)
        program.start()
        program.join()
        self.wfile.write(b"%d" % program.exitcode)


class Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    pass


if __name__ == "__main__":
    gc.disable()
    for name in PRELOADED:
        import_module(name)
    gc.freeze()  # or each fork would copy the memory that a collection visits
    gc.enable()
    with Server(sys.argv[1], Handler) as server:
        print("listening", flush=True)
        server.serve_forever()
