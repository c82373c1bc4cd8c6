"""Games made by TextWorld (Microsoft), played through their admissible commands."""

from collections.abc import Hashable, Sequence
from pathlib import Path
from random import Random
from typing import Any

import jericho
import textworld
from textworld.generator.inform7 import Inform7Game
from textworld.logic import State

from benchmarks.training.environments import Answer


class TextWorldGame:
    """A state is a set of facts. The game's logic gives the next one, and its program the text.

    `textworld.start` does both anew at each step, which is too slow to train on.
    """

    max_steps = 30
    calls_tools = False

    def __init__(self, seed: int, folder: Path) -> None:
        options = textworld.GameOptions()
        options.seeds, options.nb_rooms, options.nb_objects, options.quest_length = seed, 4, 4, 5
        options.path = str(folder / f"game-{seed}.z8")
        file, self._game = textworld.make(options)
        self._wording, self._program = Inform7Game(self._game), jericho.FrotzEnv(file, seed)
        self._program.reset()
        self.prompt, self.start = self._game.objective, frozenset(self._game.world.state.facts)
        self._snapshots = {self.start: self._program.get_state()}
        self._commands: dict[Any, dict[str, Any]] = {}
        self._answers: dict[tuple[Any, str], Answer] = {}

    def actions(self, state: Any) -> Sequence[str]:
        if state not in self._commands:
            rules = self._game.kb
            valid = list(
                State(rules.logic, state).all_applicable_actions(
                    rules.rules.values(), rules.types.constants_mapping
                )
            )
            commands = self._wording.gen_commands_from_actions(valid)
            self._commands[state] = dict(zip(commands, valid, strict=True))
        return sorted(self._commands[state])

    def seen(self, state: Any) -> Hashable:
        return state

    def act(self, state: Any, action: str, turn: int, random: Random) -> Answer:
        if (state, action) not in self._answers:
            self._answers[state, action] = self._play(state, action)
        return self._answers[state, action]

    def _play(self, state: Any, action: str) -> Answer:
        effect = self._commands[state][action]
        after = (state - effect.removed) | effect.added
        self._program.set_state(self._snapshots[state])
        # The status line counts moves, which would hide from GiGPO that two observations are one.
        text = self._program.step(action)[0].rsplit("\n>", 1)[0].strip()
        if after not in self._snapshots:
            self._snapshots[after] = self._program.get_state()
        passed = True if "*** The End ***" in text else False if "*** You lost" in text else None
        return Answer(after, text, passed)
