"""Dataset cards, without which `datasets.load_dataset` takes the manifests for data."""

import glob
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import yaml

from rl_reward_pipeline.core.files import manifest_of, write_text
from rl_reward_pipeline.training.formats import FORMATS
from rl_reward_pipeline.training.settings import FormatName

CARD = "README.md"
_MARK = "`rl-reward export` rewrites this card. Remove this line to keep your own changes."
_TEXT = f"""{_MARK}

The manifest beside each file says what made it and what was left out. `datasets` reads one type of
file from a folder and no empty one, so load any others by `data_files` or from their own folder.
"""


class _Manifest(msgspec.Struct):
    file: str
    format: FormatName
    split: str
    rows: int
    sha256: str


def is_ours(folder: Path) -> bool:
    """Whether it holds exports and nothing else, so that a card would be in nobody's way."""
    exports = [file for file, _ in _exports_in(folder)]
    return {*folder.iterdir()} <= {folder / CARD, *exports, *map(manifest_of, exports)}


def write_card(folder: Path) -> bool:
    """Names the exports in the folder and its formats' folders. False if the card is a user's."""
    card = folder / CARD
    if card.exists() and not (card.is_file() and _MARK.encode() in card.read_bytes()):
        return False
    configs: list[dict[str, Any]] = []
    infos = []
    for (name, format_name), files in _sets_in(folder).items():
        paths = [{"split": split, "path": path} for split, (path, _) in files.items()]
        # `datasets` caches by the card alone, and would serve an earlier export's rows.
        contents = f"Files with the SHA-256 {', '.join(sha256 for _, sha256 in files.values())}"
        config = {"config_name": name, "description": contents, "data_files": paths}
        configs.append(config | {"default": not configs})
        if columns := FORMATS[format_name].columns:
            features = [_feature(column, kind) for column, kind in columns.items()]
            infos.append({"config_name": name, "features": features})
    header = yaml.safe_dump({"configs": configs, "dataset_info": infos}, sort_keys=False)
    write_text(card, f"---\n{header}---\n\n{_TEXT}")
    return True


def _sets_in(folder: Path) -> dict[tuple[str, FormatName], dict[str, tuple[str, str]]]:
    """By a set's name and format, each split's path and checksum. All are of one file type."""
    order = list(FORMATS)
    found = [
        (file, manifest)
        for place in (folder, *(folder / name for name in FORMATS))
        for file, manifest in sorted(
            _exports_in(place),
            key=lambda one: (order.index(one[1].format), one[1].split == "test"),
        )
        if manifest.rows and file.suffix == f".{FORMATS[manifest.format].suffix}"
    ]
    sets: dict[tuple[str, FormatName], dict[str, tuple[str, str]]] = {}
    for file, manifest in found:
        if file.suffix == found[0][0].suffix:
            whole = manifest.split == "all"  # which `datasets` does not take for a split's name
            name = f"{manifest.format}-all" if whole else manifest.format
            files = sets.setdefault((name, manifest.format), {})
            path = glob.escape(file.relative_to(folder).as_posix())
            files["train" if whole else manifest.split] = path, manifest.sha256
    return sets


def _exports_in(folder: Path) -> Iterator[tuple[Path, _Manifest]]:
    """Oldest first, so that of two files of one set the newer is named."""
    for path in sorted(folder.glob("*.manifest.json"), key=lambda path: path.lstat().st_mtime_ns):
        with suppress(OSError, msgspec.DecodeError):  # some other program's
            manifest = msgspec.json.decode(path.read_bytes(), type=_Manifest)
            if (file := folder / Path(manifest.file).name).is_file():
                yield file, manifest


def _feature(name: str, kind: str) -> dict[str, Any]:
    item = kind.removeprefix("list of ")
    return {"name": name, "dtype" if item == kind else "list": item}
