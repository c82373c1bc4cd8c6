"""The releases of each trainer that its adapter was tested with. The hooks are mostly private."""

from importlib import metadata

from packaging.version import Version

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.progress import Progress

# By extra: the distribution, and its oldest and newest tested release.
TESTED = {
    "trl": ("trl", "1.13", "1.20"),
    "art": ("openpipe-art", "0.5.18", "0.5"),
    "verl": ("verl", "0.9.1", "0.9"),
}


def require(extra: str) -> None:
    """Raises if the trainer is missing, older or of another major version; warns if it is newer."""
    package, oldest, newest = TESTED[extra]
    install = f"install this package with its `{extra}` extra"
    try:
        found = Version(metadata.version(package))
    except metadata.PackageNotFoundError:
        raise UsageError(f"This adapter needs {package}: {install}.") from None
    tested = f"the adapter was tested with {oldest} to {newest}.x"
    if found.release < Version(oldest).release or found.major > Version(newest).major:
        raise UsageError(f"{package} {found} is not supported: {tested}. To get one, {install}.")
    if found.release[:2] > Version(newest).release:
        Progress().warn(f"{package} {found} is untested, and may ignore our hooks: {tested}.")
