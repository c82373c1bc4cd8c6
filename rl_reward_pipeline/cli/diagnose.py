"""`rl-reward diagnose`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rl_reward_pipeline.cli.options import ConfigOption, JsonOption
from rl_reward_pipeline.cli.terminal import TerminalProgress, print_json, results_console
from rl_reward_pipeline.core.plain_text import counted

if TYPE_CHECKING:
    from rl_reward_pipeline.core.diagnosis import Diagnosis


def diagnose(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[PATH...]", help="Logs or folders; - for standard input. Else the store."
        ),
    ] = None,
    as_json: JsonOption = False,
    config: ConfigOption = None,
) -> None:
    """Say why each failed run failed: the step, how sure that is, and the kind of failure."""
    progress = TerminalProgress()
    diagnoses = _of_files(paths, config, progress) if paths else _of_store(config, progress)
    if not diagnoses:
        progress.say("No run is known to have failed, so there is nothing to diagnose.")
    elif as_json:
        for diagnosis in diagnoses:
            print_json(diagnosis)
    else:
        from rl_reward_pipeline.cli.failures import print_diagnoses

        print_diagnoses(results_console(), diagnoses)


def _of_files(
    paths: list[Path], config: Path | None, progress: TerminalProgress
) -> list["Diagnosis"]:
    from rl_reward_pipeline.model.engine import RewardEngine
    from rl_reward_pipeline.pipeline.config import load_config
    from rl_reward_pipeline.pipeline.given_files import read_given

    settings = load_config(config, required=False)
    runs = read_given(paths, settings, progress).runs
    scored = RewardEngine(settings, progress=progress).fit(runs).score(runs)
    return [run.diagnosis for run in scored if run.diagnosis]


def _of_store(config: Path | None, progress: TerminalProgress) -> list["Diagnosis"]:
    from rl_reward_pipeline.pipeline.config import load_config
    from rl_reward_pipeline.pipeline.project import Project
    from rl_reward_pipeline.store.diagnoses import count_undiagnosed, load_diagnoses

    with Project(load_config(config), progress) as project:
        store = project.require_store()
        if waiting := count_undiagnosed(store):
            left_out = counted(waiting, "failed run")
            progress.warn(f"Left out {left_out} with no diagnosis yet. Run `rl-reward run`.")
        return load_diagnoses(store)
