"""Games made by TextWorld (Microsoft), played through its admissible commands."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from random import Random
from typing import Any

from benchmarks.training.environments import Answer


class TextWorldGame:
    """A state is the number of a set of facts. The engine is slow, so each move is played once."""

    max_steps = 30
    calls_tools = False
    start = 0

    def __init__(self, seed: int, folder: Path) -> None:
        import textworld

        options = textworld.GameOptions()
        options.seeds, options.nb_rooms, options.nb_objects, options.quest_length = seed, 4, 4, 5
        options.path = str(folder / f"game-{seed}.z8")
        file, game = textworld.make(options)
        wanted = textworld.EnvInfos(admissible_commands=True, facts=True, won=True)
        self.prompt = game.objective
        self._engine = textworld.start(file, wanted)
        self._numbers: dict[frozenset[str], int] = {}
        self._commands: list[list[str]] = []
        self._routes: list[tuple[str, ...]] = []  # from the start to each state
        self._answers: dict[tuple[int, str], Answer] = {}
        self._engine_at: int | None = self._number(self._engine.reset(), ())

    def actions(self, state: int) -> Sequence[str]:
        return self._commands[state]

    def seen(self, state: int) -> Hashable:
        return state

    def act(self, state: int, action: str, turn: int, random: Random) -> Answer:
        if (state, action) not in self._answers:
            self._answers[state, action] = self._play(state, action)
        return self._answers[state, action]

    def _play(self, state: int, action: str) -> Answer:
        if self._engine_at != state:
            self._engine.reset()
            for command in self._routes[state]:
                self._engine.step(command)
        view, _, over = self._engine.step(action)
        # The status line counts moves, which would hide from GiGPO that two observations are one.
        text = view.feedback.rsplit("\n>", 1)[0].strip()
        self._engine_at = None if over else self._number(view, (*self._routes[state], action))
        return Answer(self._engine_at, text, bool(view.won) if over else None)

    def _number(self, view: Any, route: tuple[str, ...]) -> int:
        number = self._numbers.setdefault(frozenset(map(str, view.facts)), len(self._numbers))
        if number == len(self._routes):
            self._commands.append(sorted(view.admissible_commands))
            self._routes.append(route)
        return number
