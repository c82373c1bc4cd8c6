"""The dependency check of one checkout."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from rl_reward_pipeline.core.errors import SourceError
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.survey.dependencies import conflicts
from rl_reward_pipeline.survey.dependencies.gpu import gpu_needs
from rl_reward_pipeline.survey.dependencies.package_index import PackageIndex, Release
from rl_reward_pipeline.survey.dependencies.pins import DeclaredPins, read_pins
from rl_reward_pipeline.survey.dependencies.versions import (
    can_all_hold,
    is_exact,
    parse_requirement,
)
from rl_reward_pipeline.survey.findings import Checkout, Conflict, Dependencies, Pin
from rl_reward_pipeline.survey.roles import roles_by_path
from rl_reward_pipeline.survey.rulebook import Layout
from rl_reward_pipeline.survey.settings import SurveySettings
from rl_reward_pipeline.survey.snapshot import read_snapshot

VERSION = 2
MOST_FOLLOWED = 12

_Pins = dict[str, tuple[Pin, ...]]


def dependencies_key(checkout: Checkout, settings: SurveySettings, layout: Layout) -> str:
    yours = settings.environment
    installed = conflicts.installed_versions(yours)
    return digest(VERSION, checkout, yours.fingerprint(), installed, layout.fingerprint())


def check_dependencies(
    checkout: Checkout, settings: SurveySettings, layout: Layout, index: PackageIndex
) -> Dependencies:
    yours, snapshot = settings.environment, read_snapshot(checkout, settings)
    roles = roles_by_path(snapshot, layout)
    declared = read_pins(snapshot, roles, yours.python)
    pins = _firm_pins(declared)
    clashes, not_checked = _follow(pins, index, layout, yours.python)
    _settle_torch(pins, declared)
    gpu = gpu_needs(snapshot, roles, pins, layout, yours)
    with_yours = conflicts.with_environment(pins, conflicts.installed_versions(yours))
    needs = Dependencies(
        key=dependencies_key(checkout, settings, layout),
        checkout=checkout,
        pins=pins,
        gpu=gpu.summary,
        gpu_evidence=gpu.evidence,
        conflicts=(*with_yours, *clashes, *gpu.conflicts),
        not_checked=tuple(not_checked),
        problems=tuple(declared.problems),
    )
    return replace(
        needs, excerpts=snapshot.excerpts(() if checkout.is_hosted else needs.citations())
    )


def _add(pins: _Pins, pin: Pin) -> bool:
    """False, and no change, if it contradicts the firmer pins before it."""
    known = pins.get(pin.package, ())
    if not can_all_hold(each.specifier for each in (*known, pin)):
        return False
    if not known or pin.specifier not in ("", *(each.specifier for each in known)):
        pins[pin.package] = (*known, pin)
    return True


def _has_version(pins: _Pins, package: str) -> bool:
    return any(pin.specifier for pin in pins.get(package, ()))


def _firm_pins(declared: DeclaredPins) -> _Pins:
    """An image or a guide shows one way to install, so it only fills gaps; so does a lock file."""
    pins: _Pins = {}
    has_list = any(pin.source != "lock" and pin.package != "python" for pin in declared.main)
    for pin in declared.main:
        if pin.source == "lock" and has_list:
            continue
        is_example = pin.source in ("lock", "image", "docs") or (
            pin.package == "python" and pin.source == "script"
        )
        if not is_example or not (_has_version(pins, pin.package) or _is_incidental(pin, pins)):
            _add(pins, pin)
    return pins


def _is_incidental(pin: Pin, pins: _Pins) -> bool:
    """A guide's `pip install` of something unpinned, such as the project itself or a tool."""
    return not pin.specifier and any(each[0].source == "manifest" for each in pins.values())


def _settle_torch(pins: _Pins, declared: DeclaredPins) -> None:
    """Settles torch by the lock file or, if the project is silent on it, by its other folders."""
    locked = [pin for pin in declared.main if pin.source == "lock"]
    elsewhere = [] if _has_version(pins, "torch") else declared.other
    is_used = "torch" in pins or any(name in pins for name in ("vllm", "transformers", "verl"))
    for pin in (*locked, *(elsewhere if is_used else ())):
        is_settled = any(is_exact(each.specifier) for each in pins.get("torch", ()))
        if pin.package == "torch" and is_exact(pin.specifier) and not is_settled:
            _add(pins, pin)


def _follow(
    pins: _Pins, index: PackageIndex, layout: Layout, python: str
) -> tuple[list[Conflict], list[str]]:
    """Adds what the pinned releases require. Returns conflicts, and what was not checked."""

    def look_up(pin: Pin) -> Release | SourceError:
        try:
            return index.release(
                pin.package, ",".join(each.specifier for each in pins[pin.package])
            )
        except SourceError as error:
            return error

    followed = _worth_following(pins, layout)
    with ThreadPoolExecutor(MOST_FOLLOWED) as pool:
        releases = list(pool.map(look_up, followed))
    clashes: list[Conflict] = []
    unknown: dict[str, list[str]] = {}
    for pin, release in zip(followed, releases, strict=True):
        if isinstance(release, SourceError):
            unknown.setdefault(str(release), []).append(pin.package + pin.specifier)
        else:
            clashes += _add_requirements(pins, pin, release, python)
    return clashes, [
        f"not checked: the requirements of {', '.join(names)} ({why})"
        for why, names in unknown.items()
    ]


def _worth_following(pins: _Pins, layout: Layout) -> list[Pin]:
    """Capped packages that tend to fix torch, then exact pins."""
    stated = [pin for each in pins.values() for pin in each if pin.package != "python"]
    capped = {
        pin.package: pin for pin in stated if any(op in pin.specifier for op in ("<", "==", "~"))
    }
    first = [capped.pop(package) for package in layout.fix_torch if package in capped]
    exact = [pin for pin in capped.values() if is_exact(pin.specifier)]
    # A list of hundreds of exact pins is a frozen environment, which already holds its next level.
    return [*first, *(exact if len(exact) < 5 * MOST_FOLLOWED else ())][:MOST_FOLLOWED]


def _add_requirements(pins: _Pins, pin: Pin, release: Release, python: str) -> Iterable[Conflict]:
    via = f"{pin.package} {release.version}"
    if not release.is_installable:
        yield Conflict("python", f"{via} has no wheel for Python {python} on Linux", pin.evidence)
    for package, specifier in filter(
        None, (parse_requirement(each, python) for each in release.requires)
    ):
        is_consistent = not specifier or _add(
            pins, Pin(package, specifier, "index", pin.evidence, via)
        )
        if not is_consistent and package != "python":
            stated = next(each for each in reversed(pins[package]) if each.specifier)
            text = (
                f"its own pins disagree: {stated.via or 'it'} needs {stated.specifier}, but {via}"
            )
            yield Conflict(package, f"{text} needs {specifier}", stated.evidence)
