"""`rl-reward view`."""

import signal
import time
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rl_reward_pipeline.cli.options import ConfigOption
from rl_reward_pipeline.cli.terminal import TerminalProgress
from rl_reward_pipeline.core.errors import UsageError

if TYPE_CHECKING:
    from rl_reward_pipeline.pipeline.config import Config

PORT = 7575
_LABELS_FILE = Path("rl_reward_labels.csv")


def view(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH]...", help="Logs or folders; without any, the store."),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = PORT,
    labels: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help=f"Where labels on PATH go; else {_LABELS_FILE}."),
    ] = None,
    config: ConfigOption = None,
) -> None:
    """See what to mend, read and label runs, and compare them, in a browser, until Ctrl-C."""
    from rl_reward_pipeline.pipeline.config import CONFIG_NAME, load_config
    from rl_reward_pipeline.pipeline.given_files import read_given
    from rl_reward_pipeline.pipeline.given_report import passing_project
    from rl_reward_pipeline.pipeline.project import Project
    from rl_reward_pipeline.viewer.app import Viewer
    from rl_reward_pipeline.viewer.server import listen, serving_on

    if labels and not paths:
        raise UsageError("--labels is for loose files. A project's labels go into its store.")
    if not (paths or config or Path(CONFIG_NAME).exists()):
        raise UsageError(
            f"There is no {CONFIG_NAME} here. Give the PATH of your logs, or a project's --config."
        )
    settings, progress = load_config(config, required=not paths), TerminalProgress()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a passing store is removed
    with ExitStack() as stack:
        listener = stack.enter_context(listen(port))
        if paths:
            labels = labels or settings.evaluation.labels or _LABELS_FILE
            settings = _with_labels(settings, labels, paths)
            found = read_given(paths, settings, progress)
            project = stack.enter_context(passing_project(found, None, settings, progress))
            progress.say(f"Labels are saved in {labels.absolute()}")
        else:
            project = stack.enter_context(Project(settings, progress))
            if not project.has_store:
                progress.warn("Nothing is stored yet. Run `rl-reward run`, or give `view` a PATH.")
        viewer = Viewer(project, labels)
        viewer.answers.page()  # a large store is read now, so that the first screen need not wait
        url = stack.enter_context(serving_on(listener, viewer.app))
        print(f"The viewer is at {url} until Ctrl-C.", flush=True)
        while True:
            time.sleep(3600)


def _with_labels(config: "Config", file: Path, paths: list[Path]) -> "Config":
    """A file that is there already has to be one of labels, which the scorers then learn from."""
    from rl_reward_pipeline.pipeline.outputs import check_output
    from rl_reward_pipeline.sources.labels import read_label_rows

    if file.exists():
        for row in read_label_rows(file, may_be_empty=True):
            if row.damage:
                raise UsageError(f"Labels cannot be added to {row.place}: {row.damage}.")
    elif file != config.evaluation.labels:
        check_output(file, config, also=paths)
    known = file.absolute() if file.exists() else None
    evaluation = config.evaluation.model_copy(update={"labels": known})
    return config.model_copy(update={"evaluation": evaluation})
