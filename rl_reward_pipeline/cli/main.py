"""The `rl-reward` command. Commands import what they need when run, so `--help` is quick."""

import gc
import sys
from collections.abc import Callable

import typer

from rl_reward_pipeline.cli import (
    compare,
    diagnose,
    evaluate,
    export,
    forget,
    init,
    run,
    score,
    status,
    survey,
    task,
    ui,
    view,
    worker,
)
from rl_reward_pipeline.cli.terminal import ending_cleanly, print_error
from rl_reward_pipeline.core.errors import RewardPipelineError

# Imports and batches of runs make many objects and few cycles, so collecting often is waste.
COLLECT_EVERY = 100_000

app = typer.Typer(
    help="Give every step of an agent's run a reward, from logs and pass/fail outcomes.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
_COMMANDS: tuple[Callable[..., None], ...] = (
    init.init,
    run.run,
    status.status,
    view.view,
    ui.ui,
    score.score,
    task.task,
    diagnose.diagnose,
    compare.compare,
    evaluate.evaluate,
    survey.survey,
    export.export,
    forget.forget,
    worker.worker,
)
for command in _COMMANDS:
    app.command()(ending_cleanly(command))


def main() -> None:
    gc.set_threshold(COLLECT_EVERY)
    try:
        app(prog_name="rl-reward")
    except RewardPipelineError as error:
        print_error(str(error))
        sys.exit(error.exit_code)
    except OSError as error:  # a full disk or a folder that may not be written is no bug of ours
        print_error(str(error))
        sys.exit(1)
    finally:
        gc.freeze()  # or Python would search all of them for cycles once more as it exits
