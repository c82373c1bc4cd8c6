"""Results go to standard output; progress, warnings and errors to standard error."""

import json
import os
import sys
from collections.abc import Callable, Iterable
from functools import wraps
from typing import TYPE_CHECKING, TextIO, TypeVar

from rl_reward_pipeline.core.interrupts import raising_interrupts
from rl_reward_pipeline.core.plain_text import printable
from rl_reward_pipeline.core.progress import Progress

if TYPE_CHECKING:
    from rich.console import Console


T = TypeVar("T")
_PIPED_WIDTH = 140
_TENTHS_FROM = 20  # without a terminal, work of this many parts reports each tenth


class TerminalProgress(Progress):
    def say(self, message: str) -> None:
        _tell(printable(message))

    def warn(self, message: str) -> None:
        self.say(f"Warning: {message}")

    def track(self, items: Iterable[T], doing: str, total: int | None = None) -> Iterable[T]:
        if sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import track

            return track(items, doing, total, console=Console(stderr=True), transient=True)
        return self._by_tenths(items, doing, total) if total and total >= _TENTHS_FROM else items

    def _by_tenths(self, items: Iterable[T], doing: str, total: int) -> Iterable[T]:
        for done, item in enumerate(items, start=1):
            yield item
            if 10 * done // total > 10 * (done - 1) // total:
                self.say(f"{doing}: {done / total:.0%}")


def results_console() -> "Console":
    """Reads no markup, so that text from a log stays text."""
    from rich.console import Console

    class Results(Console):
        def on_broken_pipe(self) -> None:
            raise BrokenPipeError  # Rich would exit with 1

    width = None if sys.stdout.isatty() else _PIPED_WIDTH
    return Results(markup=False, highlight=False, emoji=False, width=width)


def print_json(value: object) -> None:
    """One line of ASCII, which no terminal or encoding can misread."""
    import msgspec

    print(json.dumps(msgspec.to_builtins(value)))


def print_error(message: str) -> None:
    _tell(f"Error: {printable(' '.join(message.splitlines()))}")


def ending_cleanly(command: Callable[..., None]) -> Callable[..., None]:
    """Ctrl-C is one line and exit 130. A reader that has had enough, like `head`, is no fault."""

    @wraps(command)
    def run(*arguments: object, **options: object) -> None:
        try:
            with raising_interrupts():
                command(*arguments, **options)
        except KeyboardInterrupt:
            _tell("Interrupted. What was finished is kept.")
            sys.exit(130)
        except BrokenPipeError:
            _discard(sys.stdout)
        finally:
            try:
                sys.stdout.flush()
            except BrokenPipeError:
                _discard(sys.stdout)

    return run


def _tell(line: str) -> None:
    try:
        print(line, file=sys.stderr)
    except BrokenPipeError:  # the work goes on, though nobody listens
        _discard(sys.stderr)


def _discard(stream: TextIO) -> None:
    """Or Python's own last flush would fail too."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
