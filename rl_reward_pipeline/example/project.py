"""Writing the example: a configuration, and the synthetic history that it names."""

import json
import shutil
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.files import write_text
from rl_reward_pipeline.example.history import write_example_history
from rl_reward_pipeline.example.queue import write_example_queue

_PACKAGE = Path(__file__).parent.parent


def write_example_project(config_file: Path) -> None:
    """Overwrites nothing, and mixes no synthetic run into a folder of real logs."""
    folder = config_file.parent
    with TemporaryDirectory() as scratch:
        write_example_history(Path(scratch))
        write_example_queue(Path(scratch))
        made = sorted(Path(scratch).iterdir())
        for path in (config_file, *(folder / entry.name for entry in made)):
            if path.exists():
                raise UsageError(f"{path} exists already. Choose another folder, or move it.")
        folder.mkdir(parents=True, exist_ok=True)
        for entry in made:
            shutil.move(entry, folder)
    template = Template(Path(__file__).with_name("rl_reward.toml").read_text(encoding="utf-8"))
    own_code = json.dumps(str(_own_code()), ensure_ascii=False)
    write_text(config_file, template.substitute(own_code=own_code))


def _own_code() -> Path:
    """The checkout that this package runs from, or else the installed package."""
    checkout = _PACKAGE.parent
    return checkout if (checkout / ".git").exists() else _PACKAGE
