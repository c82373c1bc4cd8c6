"""Where a local language model comes from."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, StringConstraints, ValidationInfo


def _folder_or_name(source: str, info: ValidationInfo) -> str:
    root: Path = (info.context or {}).get("root", Path.cwd())
    folder = root / Path(source).expanduser()
    return str(folder) if folder.is_dir() or source.startswith((".", "~")) else source


ModelSource = Annotated[
    str, StringConstraints(min_length=1, max_length=255), AfterValidator(_folder_or_name)
]
"""A name on Hugging Face, or a folder that, if relative, starts beside the configuration file."""
