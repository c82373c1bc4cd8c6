"""A run as tokens, cut into windows in which every token that the agent wrote is scored once."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.llm.local.batches import Window

Encoder = Callable[[list[str]], list[list[int]]]


@dataclass(frozen=True, slots=True)
class WindowedRun:
    run: Trajectory
    windows: tuple[Window, ...]
    written: tuple[int, ...]  # for each step, how many scored tokens are its own
    out_of_view: tuple[int, ...]  # for each step, the most earlier tokens that a window left out


def windowed(run: Trajectory, encode: Encoder, size: int) -> WindowedRun:
    pieces = list(_pieces(run))
    prompt, *encoded = encode([run.prompt, *(text for text, _ in pieces)])
    tokens: list[int] = []
    places: list[int] = []
    owners: list[int] = []
    for (_, step), piece in zip(pieces, encoded, strict=True):
        if step is not None:
            places += range(len(tokens), len(tokens) + len(piece))
            owners += [step] * len(piece)
        tokens += piece

    windows = []
    written, out_of_view = [0] * len(run.steps), [0] * len(run.steps)
    for window, left_out, scored in _cut(tokens, places, prompt[: size // 8], size):
        windows.append(window)
        for index in scored:
            written[owners[index]] += 1
            out_of_view[owners[index]] = left_out
    return WindowedRun(run, tuple(windows), tuple(written), tuple(out_of_view))


def _pieces(run: Trajectory) -> Iterator[tuple[str, int | None]]:
    """The transcript, with the step's index on what the agent wrote. It holds no outcome."""
    for message in run.context:
        yield f"{message.role}:\n{message.content}\n\n", None
    for index, step in enumerate(run.steps):
        if step.status == "not_reached":
            continue
        yield "assistant:\n", None
        yield "\n".join(part for part in (step.reasoning, step.action) if part), index
        answers = (("tool", step.result), ("user", step.reply))
        yield "\n\n" + "".join(f"{role}:\n{text}\n\n" for role, text in answers if text), None


def _cut(
    tokens: list[int], places: list[int], prompt: list[int], size: int
) -> Iterator[tuple[Window, int, range]]:
    """Each window, how many tokens precede it, and which of `places` it scores.

    A later window opens with the start of the task's prompt, then a quarter of a window of what
    came just before its first scored token.
    """
    first = 0
    while first < len(places):
        start = 0 if first == 0 and places[0] < size else max(0, places[first] - size // 4)
        opening = prompt if start else []
        shift = len(opening) - start
        end = bisect_left(places, size - shift, first)
        scored = tuple(place + shift for place in places[first:end])
        window = Window((*opening, *tokens[start : places[end - 1] + 1]), scored)
        yield window, start, range(first, end)
        first = end
