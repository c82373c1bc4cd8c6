"""The effect of a shell script, command by command."""

import re
from itertools import dropwhile, filterfalse, pairwise, takewhile

from msgspec.structs import replace

from rl_reward_pipeline.core.facts import programs as known
from rl_reward_pipeline.core.facts.effects import (
    LONGEST_PARSED,
    UNKNOWN,
    Effect,
    Write,
    changing,
    in_sequence,
)
from rl_reward_pipeline.core.facts.python_code import files_written_by
from rl_reward_pipeline.core.facts.shell_syntax import Command, commands_of
from rl_reward_pipeline.core.facts.sql import looks_like_sql, sql_effect, tables_read

_DEEPEST = 4  # scripts within scripts
_OPAQUE = Effect(may_change=True, atomic=False)
_IDLE = ("true", ":", "pwd", "clear", "wait", "sleep", "echo")
_IN_PLACE = re.compile(r"-[a-zA-Z]{0,3}i|--in-place")
_SENDS_DATA = re.compile(r"-[sSLfkiv]*[dFT]|--(?:data|form|json|upload-file|post-|body-)")
_METHOD = re.compile(r"(?:^| )(?:-[sSLfkiv]*X ?|--request[ =]|--method[ =])([A-Za-z]+)")
_TO_STDOUT = re.compile(r"O ?(?:-|/dev/)|--spider")
_NO_FILE = re.compile(r"/dev/|\d+$|[-+]|\{\}|$")
_PYTHON_SAVES = re.compile(r"""open\((?<!\wopen\()["']([^"'\n]{1,300})["'], *["']([wa])""")
_AWK_ACTS = re.compile(r'system\s*\(|print[^;{}]{0,200}[>|]\s*"')


def read_script(script: str, depth: int = 0) -> tuple[Effect, list[list[str]]]:
    """Its effect, and the words of each of its commands."""
    if len(script) > LONGEST_PARSED or depth > _DEEPEST:
        return UNKNOWN, []
    commands, understood = commands_of(script)
    effects, printed = [], None
    for command in commands:
        stdin = printed if command.piped and command.stdin is None else command.stdin
        printed = _printed(command.words, stdin)
        effects.append(_command(command, stdin, printed, depth))
    effect = in_sequence(effects if understood else [*effects, UNKNOWN])
    # An agent hands in its work by echoing a word that its harness waits for.
    busy = effect.idle and (len(commands) > 1 or "$" in script or "submit" in script.lower())
    words = [command.words for command in commands if command.words]
    return replace(effect, idle=False) if busy else effect, words


def _command(command: Command, stdin: str | None, printed: str | None, depth: int) -> Effect:
    effect = _program(command.words, stdin, depth)
    written = [
        Write(path, "append" if appends else "whole", printed)
        for path, appends in command.outputs
        if not path.startswith("/dev/")
    ]
    if written or command.inputs:
        # The shell opens the file first, whatever becomes of the program.
        opened = replace(changing(*written), atomic=False) if written else Effect()
        opened = replace(opened, reads=tuple(command.inputs))
        effect = in_sequence([opened, effect] if printed is None else [effect, opened])
    return replace(effect, single=False) if command.looped and effect.may_change else effect


def _printed(words: list[str], stdin: str | None) -> str | None:
    if words[:1] in (["echo"], ["printf"]):
        return " ".join(dropwhile(lambda word: word in ("-e", "-n"), words[1:]))
    return stdin if words in (["cat"], ["cat", "-"]) else None


def _program(words: list[str], stdin: str | None, depth: int) -> Effect:
    if not words:
        return Effect()
    if depth > _DEEPEST:
        return UNKNOWN
    name, arguments = words[0].rpartition("/")[2], words[1:]
    if inner := _wrapped(name, arguments):
        effect = _program(inner, stdin, depth + 1)
        return replace(effect, single=False) if name == "xargs" and effect.may_change else effect
    if name in known.SHELLS and (script := _script(name, arguments, stdin)) is not None:
        return read_script(script, depth + 1)[0]
    effect = _find(arguments, depth) if name == "find" else _by_name(name, arguments, stdin)
    return replace(effect, programs=(name, *effect.programs), idle=name in _IDLE)


def _wrapped(name: str, arguments: list[str]) -> list[str]:
    if name.startswith("python") and arguments[:1] == ["-m"]:
        return arguments[1:]
    if name in known.WRAPPERS and (name, *arguments[:1]) != ("command", "-v"):
        for at, (before, word) in enumerate(pairwise(["", *arguments])):
            if not (before in known.WRAPPERS[name] or re.match(r"[-\d]|\w+=", word)):
                return arguments[at:]
    return []


def _script(name: str, arguments: list[str], stdin: str | None) -> str | None:
    if name == "eval":
        return " ".join(arguments)
    given = (word for flag, word in pairwise(arguments) if re.fullmatch(r"-[a-z]*c", flag))
    return next(given, None if _operands(arguments) else stdin)


def _operands(arguments: list[str]) -> list[str]:
    return list(filterfalse(_NO_FILE.match, arguments))


def _by_name(name: str, arguments: list[str], stdin: str | None) -> Effect:
    operands = _operands(arguments)
    if arguments[-1:] in (["--help"], ["--version"]) or name == "command":
        return Effect()
    if effect := _on_files(name, arguments, operands, stdin):
        return effect
    if name in known.HTTP_CLIENTS:
        return _request(name, arguments)
    if name in known.SQL_CLIENTS and (query := next(filter(looks_like_sql, arguments), stdin)):
        return replace(sql_effect(query), reads=tables_read(query))
    if name in known.WITH_SUBCOMMANDS and not {"exec", "run"} & set(operands[:2]):
        verbs = (word for word in operands[:3] if word in known.LOOKING or word in known.CHANGING)
        if verb := next(verbs, None):
            atomic = name not in known.DEPLOYERS
            changed = replace(changing(), atomic=atomic, restores=_restored(name, verb, arguments))
            return Effect() if verb in known.LOOKING else changed
    if name.startswith("python") and (saved := _PYTHON_SAVES.findall(stdin or " ".join(arguments))):
        writes = (Write(path, "append" if mode == "a" else "other") for path, mode in saved)
        return replace(changing(*writes), atomic=False)
    if name in known.CHANGERS:
        return changing()
    if name in known.HARMLESS:
        return Effect()
    code = _script(name, arguments, stdin) if name.startswith("python") else None
    if code and (paths := files_written_by(code)):
        return replace(changing(*(Write(path, "other", code) for path in paths)), atomic=False)
    return replace(_OPAQUE, reads=tuple(w for w in operands if re.fullmatch(r"[\w./~-]+\.\w+", w)))


def _restored(name: str, verb: str, arguments: list[str]) -> tuple[str, ...]:
    """A branch may be among them, since only git can tell one from a path."""
    if name != "git" or {"--staged", "--ours", "--theirs", "-b", "-B"} & set(arguments):
        return ()
    if verb == "reset":
        return (".",) if "--hard" in arguments else ()
    paths = _operands(arguments[arguments.index(verb) + 1 :])
    return tuple(paths) if verb in ("checkout", "restore") else ()


def _on_files(
    name: str, arguments: list[str], files: list[str], stdin: str | None
) -> Effect | None:
    if name in known.TAKE_A_PATTERN:
        pattern, files = "".join(files[:1]), files[1:]
        if name in ("sed", "perl", "yq") and any(map(_IN_PLACE.match, arguments)):
            return changing(*(Write(path, "edit", pattern) for path in files), reads=files)
        if name.endswith("awk") and _AWK_ACTS.search(pattern):
            return _OPAQUE
    if name == "sort" and "-o" in arguments[:-1]:
        return changing(Write(arguments[arguments.index("-o") + 1], "whole"), reads=files)
    if name in known.FILE_READERS or (name.endswith("zip") and ("-c" in arguments or not files)):
        return Effect(reads=tuple(files))
    if name == "tee":
        appends = "-a" in arguments or "--append" in arguments
        writes = [Write(path, "append" if appends else "whole", stdin) for path in files]
        return replace(changing(*writes), atomic=len(writes) == 1) if writes else Effect()
    if name in known.COPIERS:
        moved = [Write(path, "delete") for path in files[:-1] if name == "mv"]
        effect = changing(*(Write(path, "whole") for path in files[-1:]), *moved, reads=files[:-1])
        return replace(effect, atomic=len(files) <= 2)
    if mode := known.FILE_WRITERS.get(name):
        if name.startswith("ch") and not re.match(r"[-+]?\d|\+", "".join(arguments[:1])):
            files = files[1:] or files  # the first is a mode or an owner
        return replace(changing(*(Write(path, mode) for path in files)), atomic=len(files) <= 1)
    return None


def _find(arguments: list[str], depth: int) -> Effect:
    folders = list(takewhile(lambda word: word[:1] not in "-(!", arguments))
    effects = [Effect(reads=tuple(folders))]
    if "-delete" in arguments:
        effects.append(changing(*(Write(folder, "delete") for folder in folders)))
    remaining = iter(arguments)
    for _ in filter(("-exec", "-execdir", "-ok").__contains__, remaining):
        words = list(takewhile(lambda word: word not in (";", "+"), remaining))
        effects.append(_program(words, None, depth + 1))
    effect = in_sequence(effects)
    return replace(effect, single=not effect.may_change)


def _request(name: str, arguments: list[str]) -> Effect:
    line = " ".join(arguments)
    stated = _METHOD.search(line)
    if stated:
        sends = stated[1].upper() not in ("GET", "HEAD", "OPTIONS")
    elif name.startswith("http"):
        sends = any(re.fullmatch(r"POST|PUT|PATCH|DELETE|\w+:?=[^=].*", w) for w in arguments)
    else:
        sends = any(map(_SENDS_DATA.match, arguments)) and not {"-G", "--get"} & set(arguments)
    flag = "O" if name == "wget" else "o"
    saved = [
        Write(path, "whole")
        for option, path in pairwise(arguments)
        if re.fullmatch(rf"-[a-zA-Z]*{flag}|--output", option) and not _NO_FILE.match(path)
    ]
    downloads = (
        "-O" in arguments if name == "curl" else name == "wget" and not _TO_STDOUT.search(line)
    )
    return changing(*saved) if sends or saved or downloads else Effect()
