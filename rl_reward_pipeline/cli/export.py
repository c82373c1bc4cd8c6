"""`rl-reward export`."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rl_reward_pipeline.cli.options import ConfigOption
from rl_reward_pipeline.cli.terminal import TerminalProgress
from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.plain_text import counted, printable

if TYPE_CHECKING:
    from rl_reward_pipeline.training.settings import Split

_FORMAT_HELP = (
    "The step table: jsonl, parquet or csv. "
    "For trainers: trl-stepwise, trl-preference, trl-unpaired, art or verl-sft."
)
_OUTPUT_HELP = (
    "A file; or a folder, which gets train and test apart. "
    "Without it, standard output, except that Parquet goes to the exports folder."
)
_SPLITS: "dict[str | None, Split | None]" = {None: None, "train": "train", "test": "test"}


def export(
    typed_format: Annotated[str, typer.Option("--format", metavar="NAME", help=_FORMAT_HELP)],
    output: Annotated[str | None, typer.Option(metavar="FILE", help=_OUTPUT_HELP)] = None,
    split: Annotated[
        str | None, typer.Option(metavar="SIDE", help="Only the train or only the test families.")
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Write the stored rewards as the step table, or as a set that a trainer reads."""
    from rl_reward_pipeline.pipeline.config import load_config
    from rl_reward_pipeline.pipeline.export import export_stream, export_to
    from rl_reward_pipeline.pipeline.project import Project
    from rl_reward_pipeline.training.formats import FORMATS, format_named

    name = format_named(typed_format)
    if split not in _SPLITS:
        raise UsageError(f"--split is train or test, not {split!r}.")
    with Project(load_config(config), TerminalProgress()) as project:
        if output is None and FORMATS[name].suffix != "parquet":
            export_stream(project, name, _SPLITS[split], sys.stdout.buffer)
            return
        path = project.config.exports.directory if output is None else Path(output).expanduser()
        folder = output is None or output.endswith(("/", os.sep)) or path.is_dir()
        written = export_to(project, name, _SPLITS[split], path, folder=folder)
    for file in written:
        wrote = f"Wrote {counted(file.rows, 'row')} to {file.path}."
        print(printable(" ".join([wrote, *file.remarks])))
