"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ConfigOption = Annotated[
    Path | None,
    typer.Option("--config", metavar="FILE", help="The configuration; else ./rl_reward.toml."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
StrictOption = Annotated[
    bool, typer.Option("--strict", help="Fail if a record is rejected or a repository is not read.")
]
ScorerOption = Annotated[
    str | None,
    typer.Option(
        "--scorer",
        metavar="NAME",
        help="hindsight, process, judge, implicit_prm, at_grpo, rnd, icm or a plug-in's.",
    ),
]
LabelsOption = Annotated[
    list[Path] | None,
    typer.Option(
        "--labels",
        metavar="FILE",
        help="CSV or JSON Lines with trajectory_id, step_index and label. May be repeated.",
    ),
]
