"""Where pins clash with the user's environment, and with another repository's."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.survey.dependencies.manifests import in_requirements
from rl_reward_pipeline.survey.dependencies.versions import (
    can_all_hold,
    is_exact,
    parse_requirement,
    python_specifier,
)
from rl_reward_pipeline.survey.findings import Conflict, Dependencies, Pin
from rl_reward_pipeline.survey.settings import Environment

_FIRST = ("python", "torch", "vllm", "transformers")
_SUGGESTED_BY = {"docs": "documentation", "image": "image", "script": "install script"}


def installed_versions(yours: Environment) -> dict[str, str]:
    """A specifier for each package of the user's, Python included."""
    return (_read_freeze(yours.freeze, yours.python) if yours.freeze else {}) | {
        "python": python_specifier(yours.python)
    }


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


def _is_suggestion(pin: Pin) -> bool:
    """What a guide or an image installs, or the Python that a script sets up, is one choice."""
    return pin.source in _SUGGESTED_BY and (pin.source != "script" or pin.package == "python")


def key_packages_first(packages: Mapping[str, object]) -> list[str]:
    return sorted(packages, key=lambda name: (*_FIRST, name).index(name))


def with_environment(
    pins: Mapping[str, tuple[Pin, ...]], yours: Mapping[str, str]
) -> Iterator[Conflict]:
    for package in key_packages_first(pins):
        have = yours.get(package, "")
        unmet = [pin for pin in pins[package] if have and not can_all_hold([pin.specifier, have])]
        if pin := min(unmet, key=_is_suggestion, default=None):
            asks = f"{pin.via or 'it'} needs"
            if is_likely := _is_suggestion(pin):
                asks = f"a likely conflict: its {_SUGGESTED_BY[pin.source]} suggests"
            text = f"{asks} {pin.specifier}, and you have {have.strip('=*.')}"
            yield Conflict(package, text, pin.evidence, is_likely)


def between(one: Dependencies, other: Dependencies) -> list[str]:
    """The packages of which no version suits both."""
    return [
        package
        for package in key_packages_first(one.pins)
        if package in other.pins
        and not can_all_hold(
            pin.specifier
            for pin in (*one.pins[package], *other.pins[package])
            if package != "python" or not _is_suggestion(pin)
        )
    ]
