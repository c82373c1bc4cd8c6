"""Which files speak for a checkout, and the pins in each."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import get_args

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.survey.dependencies import manifests, scripts
from rl_reward_pipeline.survey.dependencies.versions import parse_requirement
from rl_reward_pipeline.survey.findings import Evidence, Pin, PinSource, Role
from rl_reward_pipeline.survey.snapshot import Snapshot

_Reader = Callable[[str], Iterable[str]]
_READERS: tuple[tuple[str, PinSource, _Reader], ...] = (
    (r"pyproject\.toml", "manifest", manifests.in_pyproject),
    (r"setup\.py", "manifest", manifests.in_setup_py),
    (r"setup\.cfg", "manifest", manifests.in_setup_cfg),
    (r"[^/]*requirements[^/]*(/[^/]+)?\.(txt|in)", "requirements", manifests.in_requirements),
    (r"(environment|conda|env)[\w-]*\.ya?ml", "requirements", manifests.in_conda_environment),
    (r"(uv|poetry|pdm)\.lock|pylock\.toml", "lock", manifests.in_lock),
    (r"pipfile\.lock", "lock", manifests.in_pipfile_lock),
    (r"[^/]*\.(sh|bash)", "script", scripts.in_script),
    (r"dockerfile[^/]*", "image", scripts.in_script),
    (r"(readme|[^/]*install[^/]*)\.md", "docs", scripts.in_document),
)
_FOR_DEVELOPERS = re.compile(r"(\b|_)(dev|tests?|docs?|lint|ci|build|npu|rocm|amd|ascend)(\b|_)")
_HELPER_FOLDERS = re.compile(r"(^|/)(requirements|docker(file)?s?|scripts?|install|setup)(?=/)")


@dataclass
class DeclaredPins:
    """`main` is what the project asks for; `other` is from its examples, harnesses and copies."""

    main: list[Pin] = field(default_factory=list)
    other: list[Pin] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def read_pins(snapshot: Snapshot, roles: Mapping[str, Role], python: str) -> DeclaredPins:
    """Each list has the firmest sources first, and among those the shallowest files."""
    declared, found = DeclaredPins(), []
    for path in sorted(snapshot.texts, key=lambda path: (_depth(path), len(path))):
        for name, source, reader in _READERS:
            if roles[path] != "test" and re.search(rf"(^|/)({name})$", path.lower()):
                try:
                    found += _pins_in(snapshot, path, source, reader, python)
                except DataError as error:
                    declared.problems.append(f"{path}: {error}")
    own = [pin for pin in found if _is_own(pin, roles[pin.evidence.file])]
    firm = [pin for pin in own if pin.source in ("manifest", "requirements")]
    top = min((_depth(pin.evidence.file) for pin in firm or own), default=0)
    main = {pin for pin in own if _depth(pin.evidence.file) <= top or _is_guide(pin)}
    for pin in sorted(found, key=lambda pin: get_args(PinSource).index(pin.source)):
        (declared.main if pin in main else declared.other).append(pin)
    return declared


def _depth(path: str) -> int:
    return _HELPER_FOLDERS.sub("", path).lstrip("/").count("/")


def _is_guide(pin: Pin) -> bool:
    return pin.source == "docs" and "install" in pin.evidence.file.lower()


def _is_own(pin: Pin, role: Role) -> bool:
    if role == "docs":
        return _is_guide(pin)
    path = pin.evidence.file.lower()
    is_installer = pin.source != "script" or bool(re.search("install|setup|env|bootstrap", path))
    return role == "own" and is_installer and not _FOR_DEVELOPERS.search(path)


def _pins_in(
    snapshot: Snapshot, path: str, source: PinSource, reader: _Reader, python: str
) -> list[Pin]:
    text = snapshot.texts[path]
    stated = dict.fromkeys(filter(None, (parse_requirement(each, python) for each in reader(text))))
    lines = (scripts.expanded(text) if reader is scripts.in_script else text).split("\n")
    mentions = _mentions(snapshot.lines(path), source) if stated else {}
    pins = []
    for package, specifier in stated:
        version = re.sub(r"^\W+|\.\*|,.*", "", specifier)
        fits = {
            place: _fit(lines[place[0] - 1], place[1], version)
            for place in mentions.get(package, ())
        }
        if fits:
            line, symbol = max(fits, key=fits.__getitem__)
            pins.append(Pin(package, specifier, source, Evidence(path, line, symbol)))
    return pins


def _mentions(lines: list[str], source: PinSource) -> dict[str, list[tuple[int, str]]]:
    """Where each name is written, outside comments."""
    mentions: dict[str, list[tuple[int, str]]] = {}
    for number, line in enumerate(lines, 1):
        if source == "lock" and not re.match(r'name = |\s+"[\w.-]+": \{', line):
            continue
        for word in re.findall(r"[A-Za-z0-9][\w.-]*", line[:1000].partition("#")[0]):
            name = re.sub(r"[-_.]+", "-", word.lower())
            name = re.sub(r"^(requires-python|python-requires|python3[\d-]*)$", "python", name)
            places = mentions.setdefault("torch" if name == "pytorch" else name, [])
            if len(places) < 50:
                places.append((number, word))
    return mentions


def _fit(line: str, symbol: str, version: str) -> tuple[bool, bool]:
    return bool(version) and version in line, bool(
        re.search(rf"{re.escape(symbol)}[<>=~\"']", line)
    )
