"""From a repository's address to a checkout. Local ones are read where they lie."""

import re
import time
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from rl_reward_pipeline.core.errors import SourceError
from rl_reward_pipeline.survey.findings import Checkout
from rl_reward_pipeline.survey.git_access import open_repository, run_watched
from rl_reward_pipeline.survey.settings import Repository, SurveySettings, public_url
from rl_reward_pipeline.survey.snapshot import folder_version

_MOVED = {"github.com/0russwest0/Agent-R1": "github.com/AgentR1/Agent-R1"}
_FETCHED = "refs/survey/fetched"
_SILENCE_REMEMBERED_SECONDS = 60
_silent_hosts: dict[str, float] = {}


def check_out(repository: Repository, settings: SurveySettings, clone: Path) -> Checkout:
    """The repository's current version. Only a remote one is fetched, into `clone`."""
    url = repository.url or ""
    for old, new in _MOVED.items():
        url = url.replace(old, new)
    local = repository.path or _local_copy(repository.address, url, settings)
    if local is not None:
        return _read_in_place(local, repository.ref, url)
    try:
        _fetch(url, repository.ref or "HEAD", settings, clone)
    except SourceError as error:
        raise SourceError(_cause_without_secrets(str(error), url)) from None
    commit = _commit(clone, _FETCHED)
    return Checkout(str(clone), commit, commit, web_url(url), is_hosted=bool(web_url(url)))


def web_url(url: str) -> str | None:
    """The repository's page, to which `/blob/COMMIT/FILE` can be added."""
    address = _plain_address(url)
    if re.fullmatch(r"https?://[\w.:-]+/[\w./~-]+", address):
        return address
    over_ssh = re.fullmatch(
        r"(?:(?:ssh|git)://|[\w.-]+@)([\w.-]+)(?::\d+/|[:/])([\w./-]+)", address
    )
    return f"https://{over_ssh[1]}/{over_ssh[2]}" if over_ssh else None


def _local_copy(address: str, url: str, settings: SurveySettings) -> Path | None:
    mirrors = {_plain_address(start): folder for start, folder in settings.mirrors.items()}
    for wanted in (_plain_address(address), _plain_address(url)):
        for start in sorted(mirrors, key=len, reverse=True):
            if f"{wanted}/".lower().startswith(f"{start}/".lower()):
                folder = mirrors[start] / wanted[len(start) :].lstrip("/")
                suffixed = Path(f"{folder}.git")
                return suffixed if suffixed.is_dir() and not folder.is_dir() else folder
    if url.lower().startswith("file://"):
        return Path("/", unquote(public_url(url)).split("/", 3)[-1])
    return None


def _plain_address(url: str) -> str:
    return public_url(url).rstrip("/").removesuffix(".git")


def _read_in_place(folder: Path, ref: str | None, url: str) -> Checkout:
    if not folder.is_dir():
        raise SourceError(f"{folder} is not a folder; check the path")
    is_bare = (folder / "HEAD").is_file() and (folder / "objects").is_dir()
    folder = folder.absolute()
    if not is_bare and not (folder / ".git").exists():
        if ref:
            raise SourceError(f"{folder} is not a git repository, so it has no {ref}")
        return Checkout(str(folder), None, folder_version(folder))
    git_dir = folder if is_bare else folder / ".git"
    commit = _commit(git_dir, ref or "HEAD")
    if not (is_hosted := bool(web_url(url))):  # a clone's own commits may not be pushed
        with open_repository(git_dir) as repo:
            url = str(repo.config_reader("repository").get_value('remote "origin"', "url", ""))
    return Checkout(str(git_dir), commit, commit, web_url(url), is_hosted)


def _commit(git_dir: Path, ref: str) -> str:
    with open_repository(git_dir) as repo:
        for name in (ref,) if ref == "HEAD" else (ref, f"origin/{ref}"):
            # GitPython's own `rev_parse` reads ref files, which a reftable repository has none of.
            if found := repo.git.rev_parse(
                f"{name}^{{commit}}", verify=True, with_exceptions=False
            ):
                return str(found)
    raise SourceError(
        "it is empty: it has no commit"
        if ref == "HEAD"
        else f"it has no branch, tag or commit {ref}"
    )


def _fetch(url: str, ref: str, settings: SurveySettings, clone: Path) -> None:
    """A bare, shallow fetch. With no work tree there are no submodules, LFS filters or symlinks.

    GitPython's `Remote.fetch` needs the URL, token and all, in the clone's configuration, and
    cannot be stopped for silence or size.
    """
    clone.mkdir(parents=True, exist_ok=True)
    for leftover in [*clone.rglob("*.lock"), *clone.rglob("tmp_*")]:  # of a fetch that was killed
        leftover.unlink()
    config = {"remote.origin.url": url}
    if url != public_url(url):
        config["credential.helper"] = ""  # a helper would store the URL's token
    packets = clone.absolute() / "tmp_packets"
    options = ["--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules"]
    options += ["--no-write-fetch-head", f"--filter=blob:limit={settings.max_file_kilobytes}k"]
    environment = {
        "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file",
        "GIT_TRACE_PACKET": str(packets),
    }
    with open_repository(clone, create=True) as repo:
        limits = _FetchLimits(url, settings, clone, packets)
        arguments = ["fetch", *options, "origin", f"+{ref}:{_FETCHED}"]
        run_watched(repo, arguments, config, environment, limits)
    packets.unlink(missing_ok=True)


class _FetchLimits:
    """Stops a fetch whose server is silent, or that takes too long or brings too much."""

    def __init__(self, url: str, settings: SurveySettings, clone: Path, packets: Path) -> None:
        self.clone, self.packets, self.megabytes = clone, packets, settings.max_megabytes
        self.seconds, self.size_before = settings.clone_seconds, self._size()
        self.host = public_url(url).split("://")[-1].split("/")[0]
        # Without a network every repository of a host is silent, so only the first gets long.
        was_silent = time.monotonic() < _silent_hosts.get(self.host, 0)
        self.patience = settings.connect_seconds / (5 if was_silent else 1)

    def __call__(self, elapsed: float) -> None:
        if elapsed > self.patience and not self._has_answered():
            _silent_hosts[self.host] = time.monotonic() + _SILENCE_REMEMBERED_SECONDS
            raise SourceError(f"no answer in {self.patience:g} s (survey.connect_seconds)")
        if elapsed > self.seconds:
            raise SourceError(f"git took more than {self.seconds:g} s (survey.clone_seconds)")
        if self._size() - self.size_before > self.megabytes * 1e6:
            raise SourceError(f"it is too large: over {self.megabytes:g} MB (survey.max_megabytes)")

    def _has_answered(self) -> bool:
        return self.packets.exists() and b"< " in self.packets.read_bytes()

    def _size(self) -> int:
        size = 0
        for path in self.clone.glob("objects/*/*"):
            with suppress(FileNotFoundError):
                size += path.stat().st_size
        return size


def _cause_without_secrets(message: str, url: str) -> str:
    if "couldn't find remote ref HEAD" in message:
        return "it is empty: it has no commit"
    if "terminal prompts disabled" in message:
        return "it does not exist, or needs credentials that git does not have"
    secrets = [*re.findall(r"(?<=://)(\S*)@", url), *re.findall(r"[?#](.*)", url)]
    parts = [part for secret in secrets for part in re.split("[:@/&=]", secret) if len(part) > 5]
    for secret in filter(None, [*secrets, *parts]):
        message = message.replace(secret, "***").replace(unquote(secret), "***")
    return message
