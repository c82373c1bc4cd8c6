"""Requirement strings from the install commands in scripts, Dockerfiles and READMEs."""

import re
import shlex
from collections.abc import Iterator

from rl_reward_pipeline.survey.dependencies.manifests import from_conda

_ASSIGNMENT = re.compile(
    r"""^[ \t]*(?:(?:export|readonly|local|declare(?: -\w+)?|ARG|ENV) +)?(\w+)=["']?"""
    r"""(?:\$\{\w+:?-)?([\w.+/=<>,-]{1,100})""",
    re.MULTILINE,
)
_INSTALL = re.compile(
    r"\b(?:(pip3?) install|(?:conda|mamba|micromamba) (?:install|create)) ([^\n&|`]*)"
)
_INTERPRETER = re.compile(r"(?:\bpython:?|--python[ =])(3\.\d{1,2})\b")
_INLINE_PIN = re.compile(r"`([A-Za-z][\w.-]*==\d[\w.]*)`")
_TAKES_VALUE = re.compile(
    r"-[rceifnp]|--(\S*(url|links|name|python|target|requirement|editable|channel))"
)


def expanded(text: str) -> str:
    """The script with its plain variables filled in, and its comments and messages left out."""
    values = {match[1]: match[2] for match in _ASSIGNMENT.finditer(text)}
    text = re.sub(r"(?m)^[ \t]*(#|echo |log\w* |printf ).*|[ \t]#.*", "", text)
    return re.sub(r"\$\{?(\w+)\}?", lambda match: values.get(match[1], match[0]), text)


def in_script(text: str) -> Iterator[str]:
    text = expanded(text).replace("\\\n", " ")
    for command in _INSTALL.finditer(text):
        for argument in _arguments(command[2][:5000]):
            if command[1]:
                yield argument
            elif re.match(r"(python|pytorch)[=<>]", argument):
                yield from_conda(argument)
    if interpreter := _INTERPRETER.search(text):
        yield f"python=={interpreter[1]}.*"


def in_document(text: str) -> Iterator[str]:
    blocks = re.split(r"(?m)^[ \t]*```.*$", text)
    yield from in_script("\n".join(blocks[1::2]))
    yield from _INLINE_PIN.findall(text)


def _arguments(command: str) -> Iterator[str]:
    try:
        arguments = shlex.split(re.split(r";\s(?!\w+_\w+ *[<>=!])|;$|\s\d?>", command)[0])
    except ValueError:
        return
    for before, argument in zip(["", *arguments], arguments, strict=False):
        is_file = argument.endswith((".whl", ".txt", ".gz"))
        if not (argument.startswith("-") or is_file or _TAKES_VALUE.fullmatch(before)):
            yield argument
