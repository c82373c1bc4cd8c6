"""`rl-reward ui`."""

import os
import signal
import socket
import sys
from typing import Annotated

import typer

from rl_reward_pipeline.cli.options import ConfigOption
from rl_reward_pipeline.core.errors import UsageError

_HOST = "127.0.0.1"


def ui(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port to serve on.")] = 3000,
    config: ConfigOption = None,
) -> None:
    """Serve Dagster's UI on 127.0.0.1, and run its schedules and sensors until Ctrl-C."""
    from rl_reward_pipeline.defs.graph import build_definitions
    from rl_reward_pipeline.defs.instance import WORKSPACE_FILE, dagster_environment
    from rl_reward_pipeline.pipeline.config import load_config

    settings = load_config(config)
    build_definitions(settings)  # so that a wrong setting is one line here, not an error in the UI
    try:
        socket.create_server((_HOST, port)).close()
    except OSError as error:
        raise UsageError(f"Port {port} cannot be used ({error.strerror}). Try --port.") from None
    environment = {**os.environ, **dagster_environment(settings)}
    print(f"Starting Dagster on http://{_HOST}:{port}. Ctrl-C stops it.", file=sys.stderr)
    # A shell ignores SIGINT in background jobs, and Dagster would then ignore SIGTERM too.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    options = ["--workspace", str(WORKSPACE_FILE), "--host", _HOST, "--port", str(port)]
    os.execve(sys.executable, [sys.executable, "-m", "dagster", "dev", *options], environment)
