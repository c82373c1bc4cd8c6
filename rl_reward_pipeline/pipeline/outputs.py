"""No output is written over what the project reads or keeps."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.files import manifest_of
from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.sources.discovery import OUR_FOLDERS, find_files


def check_output(path: Path, config: Config, also: Sequence[Path] = ()) -> None:
    """Raises if writing `path` would destroy something. `also` are the command's own sources."""
    target = path.expanduser().resolve()
    for what, kept in _kept_files(config):
        if target == kept.resolve() or (target.exists() and _is_same_file(target, kept)):
            raise UsageError(f"{path} is {what}, so it is not overwritten. Choose another name.")
    if target.is_relative_to(config.state_dir.resolve()):
        raise UsageError(f"{path} lies in the store's folder. Choose another place.")
    if target.is_file() and not _is_our_export(target):
        roots = filter(None, (queue.instruction_root for queue in config.queue_sources))
        for source in (*(logs.path for logs in config.log_sources), *roots, *also):
            if _holds(source.absolute(), target, config.root):
                raise UsageError(
                    f"{path} belongs to the source {source}, so it is not overwritten. "
                    "Choose another name."
                )


def check_output_folder(
    folder: Path, names: Iterable[str], config: Config, also: Sequence[Path] = ()
) -> None:
    """As `check_output`, for files of these names in `folder`."""
    if any(path.exists() and not path.is_dir() for path in (folder, *folder.parents)):
        raise UsageError(f"{folder} is not a folder. Give a folder, such as report.")
    for name in names:
        check_output(folder / name, config, also)


def _kept_files(config: Config) -> Iterator[tuple[str, Path]]:
    yield "the configuration", config.file
    if config.evaluation.labels:
        yield "the file of labels", config.evaluation.labels
    for logs in config.log_sources:
        yield "a source", logs.path
        if logs.outcomes:
            yield "a source's table of outcomes", logs.outcomes
    for queue in config.queue_sources:
        yield from (("a source", file) for file in _sqlite_files(queue.url, config.root))
    yield from (("the store", file) for file in _sqlite_files(config.store.url or "", config.root))


def _sqlite_files(url: str, root: Path) -> list[Path]:
    scheme, _, name = url.strip().partition("?")[0].partition(":///")
    if not scheme.startswith("sqlite") or not name:
        return []
    file = root / Path(name.removeprefix("file:")).expanduser()
    return [file.with_name(file.name + suffix) for suffix in ("", "-wal", "-shm", "-journal")]


def _is_same_file(one: Path, other: Path) -> bool:
    """Also where the file system ignores letter case."""
    return other.exists() and one.samefile(other)


def _holds(source: Path, file: Path, root: Path) -> bool:
    if source.is_dir() and file.is_relative_to(folder := source.resolve()):
        ours = ((root / name).resolve() for name in OUR_FOLDERS)
        return not any(file.is_relative_to(one) and not folder.is_relative_to(one) for one in ours)
    with suppress(UsageError):  # a source that is missing holds nothing
        return file in map(Path.resolve, find_files(source, root)[1])
    return False


def _is_our_export(file: Path) -> bool:
    """Whether it is just as an earlier export left it."""
    try:
        manifest = msgspec.json.decode(manifest_of(file).read_bytes(), type=dict)
        with file.open("rb") as content:
            return manifest.get("sha256") == hashlib.file_digest(content, "sha256").hexdigest()
    except (OSError, msgspec.DecodeError):
        return False
