"""`rl-reward ui`."""

import os
import sys
import time
from typing import Annotated

import typer

from rl_reward_pipeline.cli.options import ConfigOption
from rl_reward_pipeline.core.errors import UsageError

_PORTS_TRIED = 20


def ui(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port of Dagster's UI.")] = 3000,
    viewer_port: Annotated[
        int | None,
        typer.Option(min=1, max=65535, help="The viewer's. By default as last time, or 7575."),
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Serve Dagster's UI and the viewer on 127.0.0.1, and keep all up to date until Ctrl-C."""
    from rl_reward_pipeline.defs.dev_server import only_ui, serve_dagster
    from rl_reward_pipeline.defs.graph import build_definitions
    from rl_reward_pipeline.defs.ui_record import UiRecord, last_ui, save_ui
    from rl_reward_pipeline.pipeline.config import load_config
    from rl_reward_pipeline.viewer.server import serving

    settings = load_config(config)
    build_definitions(settings)  # so that a wrong setting is one line here, not an error in the UI
    if port == viewer_port:
        raise UsageError("--port and --viewer-port must differ.")
    with only_ui(settings):
        _first_free([port], "--port")
        usual = last_ui(settings).viewer_port
        nearby = [one for one in range(usual, min(usual + _PORTS_TRIED, 65536)) if one != port]
        viewer_port = _first_free([viewer_port] if viewer_port else nearby, "--viewer-port")
        record = UiRecord(os.getpid(), time.time(), port, viewer_port)
        with serving(settings, viewer_port):
            save_ui(settings, record)
            where = f"Dagster on {record.url} and the viewer on {record.viewer_url}"
            print(f"Starting {where}. Ctrl-C stops both.", file=sys.stderr)
            serve_dagster(settings, record)


def _first_free(ports: list[int], option: str) -> int:
    from rl_reward_pipeline.defs.dev_server import port_fault

    for port in ports:
        if not (fault := port_fault(port)):
            return port
    raise UsageError(f"Port {port} {fault}. Try {option}.")
