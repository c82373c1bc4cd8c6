"""What a pinned release itself requires, from a package index's metadata. Nothing is built."""

import html
import os
import re
import ssl
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import msgspec
from packaging.metadata import parse_email
from packaging.specifiers import SpecifierSet
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import InvalidVersion, Version

from rl_reward_pipeline.core.errors import SourceError
from rl_reward_pipeline.core.files import write_text
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.survey.settings import SurveySettings, public_url

_ACCEPT = "application/vnd.pypi.simple.v1+json, text/html;q=0.5"


@dataclass(frozen=True)
class Release:
    """The newest release that a pin allows. `tags` are its wheels', as `cp312-cp312`."""

    version: str
    requires: tuple[str, ...]
    tags: tuple[str, ...]

    def has_wheel_for(self, python: str) -> bool:
        own = f"cp{''.join(python.split('.')[:2])}-"
        return any(tag.startswith((own, "py3")) or tag.endswith("abi3") for tag in self.tags)


class _File(msgspec.Struct):
    url: str


class _Page(msgspec.Struct):
    files: list[_File]


class PackageIndex:
    def __init__(self, settings: SurveySettings, cache: Path) -> None:
        pips = "" if os.environ.get("PIP_NO_INDEX") else os.environ.get("PIP_INDEX_URL")
        chosen = pips if settings.index_url is None else settings.index_url
        self.url = ("https://pypi.org/simple" if chosen is None else chosen).rstrip("/")
        self.cache, self.seconds = cache, settings.connect_seconds
        self.unavailable = None if self.url else "no package index is configured"

    def release(self, package: str, specifier: str) -> Release:
        """Raises SourceError if it cannot be known. Answers are kept for good."""
        cached = self.cache / f"{digest(public_url(self.url), package, specifier)}.json"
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
            wheels = _wheels(page.raise_for_status())
            version = max(SpecifierSet(specifier).filter(wheels), default=None)
            if version is None:
                raise SourceError("the package index has no wheel of it")
            urls = list(wheels[version])
            url = next((url for url in urls if "linux" in url and "x86_64" in url), urls[0])
            metadata = client.get(page.url.join(f"{url}.metadata")).raise_for_status()
        fields, _ = parse_email(metadata.content)
        python = [f"python{fields['requires_python']}"] if "requires_python" in fields else []
        tags = sorted({tag for tags in wheels[version].values() for tag in tags})
        return Release(str(version), (*python, *fields.get("requires_dist", ())), tuple(tags))


def _wheels(page: httpx.Response) -> dict[Version, dict[str, list[str]]]:
    """The tags of each wheel's URL, by version, from either form of the simple API."""
    if "json" in page.headers.get("content-type", ""):
        links = [file.url for file in msgspec.json.decode(page.content, type=_Page).files]
    else:
        links = [html.unescape(link) for link in re.findall(r'href="([^"]+)"', page.text)]
    wheels: dict[Version, dict[str, list[str]]] = {}
    for url in (link.partition("#")[0] for link in links):
        with suppress(InvalidWheelFilename, InvalidVersion):
            _, version, _, tags = parse_wheel_filename(url.rpartition("/")[2].replace("%2B", "+"))
            wheels.setdefault(version, {})[url] = [f"{tag.interpreter}-{tag.abi}" for tag in tags]
    return wheels
