"""What a pinned release itself requires, from a package index's metadata. Nothing is built."""

import os
import re
import ssl
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote

import httpx
import msgspec
from packaging.metadata import parse_email
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.tags import Tag, compatible_tags, cpython_tags
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from rl_reward_pipeline.core.errors import SourceError
from rl_reward_pipeline.core.files import write_text
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.survey.dependencies.versions import can_all_hold, is_exact, python_specifier
from rl_reward_pipeline.survey.settings import SurveySettings, public_url

_ACCEPT = "application/vnd.pypi.simple.v1+json, text/html;q=0.5"
_LINUX = re.compile(r"(many)?linux\w*_x86_64")


@dataclass(frozen=True)
class Release:
    """The newest release that a pin allows, among those with a wheel that the user can install."""

    version: str
    requires: tuple[str, ...]
    is_installable: bool  # False if there is none such, and this is just the newest


class _File(msgspec.Struct, rename="kebab"):
    url: str
    requires_python: str | None = None
    yanked: bool | str | None = False  # or the reason


class _Page(msgspec.Struct):
    files: list[_File]


@dataclass(frozen=True)
class _Wheel:
    url: str
    version: Version
    is_yanked: bool
    is_installable: bool


class PackageIndex:
    def __init__(self, settings: SurveySettings, cache: Path) -> None:
        pips = "" if os.environ.get("PIP_NO_INDEX") else os.environ.get("PIP_INDEX_URL")
        chosen = pips if settings.index_url is None else settings.index_url
        self.url = ("https://pypi.org/simple" if chosen is None else chosen).rstrip("/")
        self.cache, self.seconds = cache, settings.connect_seconds
        self.python = settings.environment.python
        self.unavailable = None if self.url else "no package index is configured"

    def release(self, package: str, specifier: str) -> Release:
        """Raises SourceError if it cannot be known. Answers are kept for good."""
        asked = digest(public_url(self.url), package, specifier, self.python)
        cached = self.cache / f"{asked}.json"
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(cached.read_bytes(), type=Release)
        if self.unavailable:
            raise SourceError(self.unavailable)
        try:
            release = self._look_up(package, specifier)
        except httpx.HTTPStatusError as error:
            raise SourceError(f"the package index answered {error.response.status_code}") from None
        except (httpx.HTTPError, httpx.InvalidURL, msgspec.DecodeError):
            self.unavailable = "the package index cannot be reached"
            raise SourceError(self.unavailable) from None
        write_text(cached, msgspec.json.encode(release).decode())
        return release

    def _look_up(self, package: str, specifier: str) -> Release:
        trusted = ssl.create_default_context()
        with httpx.Client(timeout=self.seconds, follow_redirects=True, verify=trusted) as client:
            page = client.get(f"{self.url}/{package}/", headers={"Accept": _ACCEPT})
            wheel = _choose(list(_wheels(page.raise_for_status(), self.python)), specifier)
            metadata = client.get(page.url.join(f"{wheel.url}.metadata")).raise_for_status()
        fields, _ = parse_email(metadata.content)
        python = [f"python{fields['requires_python']}"] if "requires_python" in fields else []
        requires = (*python, *fields.get("requires_dist", ()))
        return Release(str(wheel.version), requires, wheel.is_installable)


def _choose(wheels: list[_Wheel], specifier: str) -> _Wheel:
    """As pip does, take a yanked release only where the pin names it exactly (PEP 592)."""
    offered = [wheel for wheel in wheels if is_exact(specifier) or not wheel.is_yanked]
    allowed = set(SpecifierSet(specifier).filter({wheel.version for wheel in offered}))
    if not allowed:
        raise SourceError("the package index has no wheel of it")
    return max(
        (wheel for wheel in offered if wheel.version in allowed),
        key=lambda wheel: (wheel.is_installable, not wheel.is_yanked, wheel.version),
    )


def _wheels(page: httpx.Response, python: str) -> Iterator[_Wheel]:
    """From either form of the simple API."""
    if "json" in page.headers.get("content-type", ""):
        files = msgspec.json.decode(page.content, type=_Page).files
    else:
        files = _Links(page.text).files
    for file in files:
        url = file.url.partition("#")[0]
        with suppress(InvalidWheelFilename, InvalidVersion, InvalidSpecifier):
            _, version, _, tags = parse_wheel_filename(unquote(url.rpartition("/")[2]))
            suits_python = can_all_hold([file.requires_python or "", python_specifier(python)])
            yield _Wheel(url, version, bool(file.yanked), suits_python and _runs(tags, python))


def _runs(tags: frozenset[Tag], python: str) -> bool:
    """On CPython of this version, on x86-64 Linux with any glibc."""
    major, minor = map(int, python.split(".")[:2])
    platforms = [tag.platform for tag in tags if _LINUX.fullmatch(tag.platform)] or ["linux_x86_64"]
    own = f"cp{major}{minor}"
    supported = (
        *cpython_tags((major, minor), [own], platforms),
        *compatible_tags((major, minor), own, platforms),
    )
    return not tags.isdisjoint(supported)


class _Links(HTMLParser):
    def __init__(self, text: str) -> None:
        super().__init__()
        self.files: list[_File] = []
        self.feed(text)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = dict(attrs)
        if tag == "a" and (url := given.get("href")):
            self.files.append(_File(url, given.get("data-requires-python"), "data-yanked" in given))
