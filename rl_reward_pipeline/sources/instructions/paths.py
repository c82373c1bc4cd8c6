"""Telling a file's path from other words, and whether a fence could be that file."""

import re
from collections.abc import Iterator

from rl_reward_pipeline.sources.instructions.blocks import SHELLS, Fence

_SUFFIXES = {
    "python": "py pyi",
    "bash": "sh bash zsh",
    "sql": "sql",
    "javascript": "js mjs cjs jsx ts tsx vue svelte",
    "json": "json jsonl ipynb",
    "yaml": "yaml yml",
    "markdown": "md mdx rst",
    "html": "html htm xml svg plist",
    "css": "css scss",
    "compiled": "c h cpp hpp go rs java kt swift rb php lua cs",
    "settings": "ini toml service timer socket mount",
}
_FAMILY = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_FAMILY |= {name: name for name in _SUFFIXES} | dict.fromkeys(SHELLS, "bash")
_FAMILY |= {"typescript": "javascript", "python3": "python", "postgresql": "sql", "psql": "sql"}
_UNMISTAKABLE = {"bash", "sql", "python", "markdown"}  # other tags stand in for one another
_OTHER_SUFFIXES = "txt conf cfg env properties csv j2 jinja tf nft rules proto graphql example"

_NAME = re.compile(
    rf"[\w.@-]*\.(?:{'|'.join([*' '.join(_SUFFIXES.values()).split(), *_OTHER_SUFFIXES.split()])})"
    r"|(?:Docker|Container|Make|Caddy|Proc|Model)file(?:\.\w+)?|\.\w+(?:ignore|rc)|\.env\.\w+"
)
_WORD = re.compile(r"`([^`]+)`|([\w~$./][\w~${}@./+-]*+)")
_QUOTED_PATH = re.compile(r"(?:[\w~${}@./+\[\]<>-]|/\(\w+\)(?=/))+|/[\w ./-]+\.\w+")
_LINE_NUMBERS = re.compile(r":L?\d+(?:-\d+)?$")
_SUFFIX = re.compile(r"\.[A-Za-z]\w{0,11}$")
_PRODUCT = re.compile(r"[A-Z]\w*\.js")
_SYSTEM_FILE = re.compile(r"/etc/[^/]+/.|.*/s?bin/.|/etc/(?:hosts|fstab|crontab|exports)$")
_WHOLE_FILE = re.compile(
    r"(?:(?:#(?!!)|//|--).*\n|\n)*+"
    r"""(?:#!|\"\"\"|'''|/\*\*|import |from \S+ import |package |<!DOCTYPE|<\?xml|\[Unit\]|---)""",
    re.IGNORECASE,
)


def paths_in(line: str, *, expected: bool = False) -> Iterator[tuple[str, int, int]]:
    """Each path with its start and end. Where one is `expected`, it needs no known suffix."""
    for match in _WORD.finditer(line):
        quoted = match[1] is not None
        word = _LINE_NUMBERS.sub("", match[1].strip()) if quoted else match[2].rstrip(".")
        name = name_of(word)
        if not name or word.startswith("//") or (quoted and not _QUOTED_PATH.fullmatch(word)):
            continue
        rooted = word.startswith(("/", "~/", "./"))
        if _NAME.fullmatch(name):
            found = quoted or not _PRODUCT.fullmatch(word)
        elif _SUFFIX.search(name):
            found = rooted or (quoted and (expected or "/" in word))
        else:
            found = bool(_SYSTEM_FILE.match(word)) or (expected and "/" in word and rooted)
        if found:
            yield word, match.start(), match.end() if quoted else match.start() + len(word)


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def family_of(path: str) -> str | None:
    """The language that the file's suffix stands for, if it stands for one."""
    return _FAMILY.get(path.rpartition(".")[2].lower())


def matches_language(path: str, language: str) -> bool:
    return language in _FAMILY and family_of(path) == _FAMILY[language]


def could_hold(path: str, fence: Fence) -> bool:
    """False where the languages disagree, as with a command that follows a Python file's name."""
    file, block, name = family_of(path), _FAMILY.get(fence.language), name_of(path)
    if block == "bash" and not fence.body.startswith("#!"):
        commands = (line for line in fence.body.split("\n") if not line.startswith("#"))
        if any(name in line for line in commands) or not ("." in name or "/etc/" in path):
            return False
    return None in (file, block) or file == block or not {file, block} & _UNMISTAKABLE


def looks_whole(fence: Fence) -> bool:
    """True if the body starts the way that files do."""
    return _WHOLE_FILE.match(fence.body) is not None
