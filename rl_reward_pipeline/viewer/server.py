"""Serving the viewer on this machine only."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread

import uvicorn
from starlette.types import ASGIApp

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.viewer.app import Viewer

HOST = "127.0.0.1"
_PARTING_SECONDS = 3


def listen(port: int) -> socket.socket:
    """With port 0, on any that is free. Requests wait there until they are served."""
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0].lower()
        raise UsageError(
            f"Port {port} cannot be used: {cause}. Give another with --port."
        ) from None


@contextmanager
def serving_on(listener: socket.socket, app: ASGIApp) -> Iterator[str]:
    """Serves from a thread for as long as the block lasts. Yields the address."""
    server = uvicorn.Server(
        uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=_PARTING_SECONDS,
        )
    )
    url = f"http://{HOST}:{listener.getsockname()[1]}/"
    thread = Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield url
    finally:
        server.should_exit = True
        thread.join()


@contextmanager
def serving(config: Config, port: int) -> Iterator[str]:
    """The viewer of a project, which need have no store yet."""
    with (
        listen(port) as listener,
        Project(config) as project,
        serving_on(listener, Viewer(project).app) as url,
    ):
        yield url
