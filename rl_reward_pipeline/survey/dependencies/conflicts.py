"""Where pins clash with the user's environment, and with another repository's."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.survey.dependencies.manifests import in_requirements
from rl_reward_pipeline.survey.dependencies.versions import (
    can_all_hold,
    is_exact,
    parse_requirement,
)
from rl_reward_pipeline.survey.findings import Dependencies, Pin
from rl_reward_pipeline.survey.settings import Environment

_FIRST = ("python", "torch", "vllm", "transformers")


def installed_versions(yours: Environment) -> dict[str, str]:
    """A specifier for each package of the user's, Python included."""
    python = f"=={yours.python}{'.*' if yours.python.count('.') == 1 else ''}"
    return (_read_freeze(yours.freeze, yours.python) if yours.freeze else {}) | {"python": python}


def _read_freeze(path: Path, python: str) -> dict[str, str]:
    fix = "save the output of `pip freeze` there as UTF-8 (survey.environment.freeze)"
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise UsageError(f"{path}: {getattr(error, 'strerror', 'not UTF-8')}; {fix}") from None
    lines = list(in_requirements(text))
    parsed = filter(None, (parse_requirement(line, python) for line in lines))
    versions = {package: specifier for package, specifier in parsed if is_exact(specifier)}
    if lines and not versions:
        raise UsageError(f"{path}: no line is like torch==2.6.0; {fix}")
    return versions


def _binding(pins: tuple[Pin, ...]) -> list[Pin]:
    """The Python that a guide or script happens to set up is no requirement."""
    loose = ("script", "image", "docs")
    return [pin for pin in pins if pin.package != "python" or pin.source not in loose]


def key_packages_first(packages: Mapping[str, object]) -> list[str]:
    return sorted(packages, key=lambda name: (*_FIRST, name).index(name))


def origin(pin: Pin) -> str:
    place = f"{pin.evidence.file}:{pin.evidence.line}"
    return f"through {pin.via} in {place}" if pin.via else place


def with_environment(
    pins: Mapping[str, tuple[Pin, ...]], yours: Mapping[str, str]
) -> Iterator[str]:
    for package in key_packages_first(pins):
        if package in yours:
            have = yours[package]
            unmet = (
                pin for pin in _binding(pins[package]) if not can_all_hold([pin.specifier, have])
            )
            if pin := next(unmet, None):
                version = have.strip("=*.")
                yield f"{package}: it needs {pin.specifier} ({origin(pin)}), and you have {version}"


def between(one: Dependencies, other: Dependencies) -> list[str]:
    """The packages of which no version suits both."""
    return [
        package
        for package in key_packages_first(one.pins)
        if package in other.pins
        and not can_all_hold(
            pin.specifier for pin in _binding((*one.pins[package], *other.pins[package]))
        )
    ]
