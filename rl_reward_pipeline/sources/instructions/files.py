"""Reading an instruction's text, and an instruction file as a trajectory of its own."""

from pathlib import Path

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.core.masking import mask
from rl_reward_pipeline.core.trajectory import Message, Trajectory
from rl_reward_pipeline.sources.instructions.actions import as_step
from rl_reward_pipeline.sources.instructions.author import authors_actions
from rl_reward_pipeline.sources.instructions.executor import executors_actions
from rl_reward_pipeline.sources.instructions.findings import compare_views

SIZE_LIMIT = 4_000_000  # characters


def checked_text(text: str, name: str) -> str:
    """The text with plain line ends, or a DataError if it is past the limit."""
    if len(text) > SIZE_LIMIT:
        raise DataError(f"{name} is over the limit of 4 MB for an instruction; split it into tasks")
    text = text.removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def read_text(path: Path, name: str) -> str:
    try:
        with path.open(encoding="utf-8") as file:
            return checked_text(file.read(SIZE_LIMIT + 1), name)
    except UnicodeDecodeError as error:
        raise DataError(f"{name} is not UTF-8 text; save it as UTF-8") from error
    except OSError as error:
        raise DataError(f"{name} cannot be read: {error.strerror}") from error


def read_instruction_file(path: Path, name: str) -> Trajectory:
    """The author's steps. Nothing has run, so there are no results and no outcome."""
    text = read_text(path, name)
    meant = authors_actions(text)
    return Trajectory(
        id=name,
        task_id=name,
        steps=tuple(map(as_step, meant)),
        context=(Message("user", mask(text)),),
        label_reason="an instruction on its own has no outcome",
        format="instructions",
        findings=tuple(compare_views(meant, executors_actions(text))),
    )
