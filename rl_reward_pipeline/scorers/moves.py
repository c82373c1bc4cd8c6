"""What the rule-based scorers read in a step: what was tried, and what came of it."""

import re
from functools import lru_cache

import msgspec
from msgspec.structs import replace

from rl_reward_pipeline.core.trajectory import Step, Trajectory
from rl_reward_pipeline.scorers import cues

NOT_REACHED = "the run ended before this step"

_CLIP = 2000
_COMMAND_KEYS = ("command", "cmd", "sql", "query", "keystrokes", "action", "input")
_NAMING_KEY = re.compile("(?:id|path|file|name)$", re.IGNORECASE)
_LONGEST_BARE_COMMAND = 500
_EDITS = ("search_replace", "file_write")


class Call(msgspec.Struct, frozen=True):
    """One or more calls, or the code that a message asks to have run."""

    text: str  # the tool and its argument values, spelled the same way whatever the key order
    tool: str
    subject: str  # the record, file or table that it is about, where that can be told
    free_form: bool  # a command or an edit, which can be written in many ways
    writes: bool
    idle: bool


class Move(msgspec.Struct, frozen=True):
    """A step that was reached. A struct is several times quicker to make than a dataclass."""

    index: int
    step: Step
    action: str  # the message and the call, clipped
    call: Call | None  # None for a step that only talks
    key: str  # equal for steps that do the same
    result: str | None
    reply: str  # what a person said next
    error: bool
    writes: bool
    idle: bool
    empty: bool  # a look-up that found nothing; a change often has nothing to say

    @property
    def structured(self) -> bool:
        """A call with named fields, which attempts that mean the same will spell the same."""
        return self.call is not None and not self.call.free_form and self.step.kind not in _EDITS


def moves_of(run: Trajectory) -> list[Move]:
    dialogue = _is_dialogue(run)
    return [
        _move(run, index, dialogue)
        for index, step in enumerate(run.steps)
        if step.status != "not_reached"
    ]


def is_script(run: Trajectory) -> bool:
    """A queue task is written in advance, and each of its steps has to pass."""
    return run.format == "queue"


def makes_change(step: Step) -> bool:
    return any(_call(call.name, call.arguments).writes for call in step.calls)


def clip(text: str) -> str:
    return text if len(text) <= _CLIP else f"{text[: _CLIP // 2]} {text[-_CLIP // 2 :]}"


def _is_dialogue(run: Trajectory) -> bool:
    """Whether a person writes the user's turns. Some harnesses return results as the user."""
    answered = [step for step in run.steps if step.replies and step.reply is not None]
    if not answered or any(step.result is not None for step in run.steps):
        return True
    personal = sum(
        step.text.rstrip().endswith(("?", "\N{FULLWIDTH QUESTION MARK}"))
        or bool(cues.PERSONAL.search(step.reply or "", 0, 60))
        for step in answered
    )
    return personal * 2 >= len(answered)


def _move(run: Trajectory, index: int, dialogue: bool) -> Move:
    step = run.steps[index]
    result, reply = step.result, (step.reply or "") if step.replies else ""
    if result is None:
        result, reply = _indirect_result(run, index, dialogue)
    call: Call | None
    if step.calls:
        call = _merged([_call(call.name, call.arguments) for call in step.calls])
        action = f"{step.text} {call.text}"
    else:
        call = None if result is None else _written_command(step.text)
        action = step.text
    # A script's verdict on a step is final, and what it prints for each is much the same.
    settled = step.status == "ok" and is_script(run)
    result = None if result is None or settled else result.strip()
    error = step.status == "failed" or (result is not None and cues.is_error(result))
    writes = step.kind in _EDITS or (call is not None and call.writes)
    key = call.text if call else step.text.strip()
    idle = call.idle if call else not key
    empty = not writes and result is not None and cues.is_nothing(result)
    return Move(index, step, clip(action), call, key, result, reply, error, writes, idle, empty)


def _indirect_result(run: Trajectory, index: int, dialogue: bool) -> tuple[str | None, str]:
    """The result and a person's reply, for a step that no tool answered."""
    step = run.steps[index]
    if (reply := step.reply) is not None:
        from_program = not dialogue or cues.PROGRAM_OUTPUT.match(reply)
        return (reply, "") if from_program else (None, reply)
    # Among several agents, one may do nothing but run the others' code.
    following = run.steps[index + 1].text if index + 1 < len(run.steps) else ""
    return (following if cues.PROGRAM_OUTPUT.match(following) else None), ""


def _written_command(text: str) -> Call:
    """The code blocks of a message that was answered by a program, or else all of it."""
    code = "\n".join(cues.CODE_BLOCK.findall(text))
    call = _command("", code or text)
    return call if code or len(text) < _LONGEST_BARE_COMMAND else replace(call, writes=False)


def _call(name: str, arguments: str) -> Call:
    return (_short_call if len(arguments) <= _CLIP else _read_call)(name, arguments)


def _read_call(name: str, arguments: str) -> Call:
    try:
        values = msgspec.json.decode(arguments)
        text = " ".join([name, *_leaves(values)])
    except (ValueError, RecursionError):
        return _command(name, arguments)
    fields = values if isinstance(values, dict) else {}
    commands = [fields[key] for key in _COMMAND_KEYS if isinstance(fields.get(key), str)]
    writes = cues.name_writes(name)
    if commands and not writes:
        return replace(_command(name, commands[0]), text=text)
    subject = next((str(value) for key, value in fields.items() if _NAMING_KEY.search(key)), "")
    # An editor's `command` says whether it views or changes the file.
    writes = writes and commands[:1] not in (["view"], ["read"])
    return Call(text, name, subject, bool(commands), writes, idle=False)


_short_call = lru_cache(maxsize=4096)(_read_call)


def _command(tool: str, command: str) -> Call:
    writes = cues.name_writes(tool) or cues.command_writes(clip(command))
    text = f"{tool} {command}".strip()
    idle = bool(command) and cues.command_idles(command)
    subject = cues.command_subject(command) if writes else ""
    return Call(text, tool, subject, True, writes, idle)


def _merged(calls: list[Call]) -> Call:
    if len(calls) == 1:
        return calls[0]
    main = next((call for call in calls if call.writes), calls[0])
    text = " ".join(call.text for call in calls)
    return replace(main, text=text, idle=all(call.idle for call in calls))


def _leaves(value: object) -> list[str]:
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value)]
    if isinstance(value, list):
        return [leaf for item in value for leaf in _leaves(item)]
    return [str(value)]
