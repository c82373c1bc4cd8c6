"""A task, with the right and wrong ways to do each part of it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stage:
    """One piece of the work. A `wrong` command runs without an error but spoils the result."""

    intent: str
    right: tuple[str, ...]
    wrong: tuple[str, ...]


@dataclass(frozen=True)
class Plan:
    tool: str
    prompt: str
    looks: tuple[str, ...]  # harmless commands to start with
    stages: tuple[Stage, ...]
    reviews: tuple[str, ...]  # harmless commands to end with
    probe: str  # the check: run after the agent has finished, it must print `expected`
    expected: str  # worked out in Python, apart from any of the commands


def stage(intent: str, template: str, right: str, *wrong: str, also: str | None = None) -> Stage:
    """A stage whose commands differ only in what stands for the `@` of `template`."""
    commands = (template.replace("@", right), *([also] if also else []))
    return Stage(intent, commands, tuple(template.replace("@", part) for part in wrong))
