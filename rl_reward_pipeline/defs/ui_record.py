"""What the latest `rl-reward ui` of a project noted of itself."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from rl_reward_pipeline.core.files import write_text
from rl_reward_pipeline.pipeline.config import Config

HOST = "127.0.0.1"


@dataclass(frozen=True, slots=True)
class UiRecord:
    pid: int = 0
    started: float = 0.0  # Unix time
    port: int = 3000
    viewer_port: int = 7575  # that of `rl-reward view` too, so that links open in either
    children: tuple[tuple[int, float], ...] = ()  # each one's pid, and when it was created

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.port}"

    @property
    def viewer_url(self) -> str:
        return f"http://{HOST}:{self.viewer_port}/"


def last_ui(config: Config) -> UiRecord:
    try:
        return msgspec.json.decode(_path(config).read_bytes(), type=UiRecord)
    except (FileNotFoundError, msgspec.DecodeError):
        return UiRecord()


def save_ui(config: Config, record: UiRecord) -> None:
    write_text(_path(config), msgspec.json.encode(record).decode())


def _path(config: Config) -> Path:
    return config.state_dir / "ui.json"
