"""Requirements as files state them, and whether any version meets several."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

_LONGEST_REQUIREMENT = 500


def parse_requirement(text: str, python: str) -> tuple[str, str] | None:
    """The package and its specifier, or None if it is no requirement on Linux and `python`."""
    environment = {
        "python_version": ".".join(python.split(".")[:2]),
        "python_full_version": ".".join([*python.split("."), "0"][:3]),
        "sys_platform": "linux",
        "platform_system": "Linux",
        "platform_machine": "x86_64",
        "os_name": "posix",
        "extra": "",
    }
    try:
        requirement = Requirement(text[:_LONGEST_REQUIREMENT].strip())
        if requirement.marker and not requirement.marker.evaluate(environment):
            return None
    except (InvalidRequirement, ValueError, KeyError, RecursionError):
        return None
    # `2.6.0+cu124` is a build of 2.6.0, and clashes with no other build of it.
    specifier = re.sub(r"\+[\w.]+", "", ",".join(sorted(map(str, requirement.specifier))))
    return canonicalize_name(requirement.name), specifier


def python_specifier(python: str) -> str:
    return f"=={python}{'.*' if python.count('.') == 1 else ''}"


def can_all_hold(specifiers: Iterable[str]) -> bool:
    """A range that is not empty holds one of its bounds, or the version just above one."""
    together = SpecifierSet(",".join(specifiers))
    probes = [Version("0")]
    for clause in together:
        with suppress(InvalidVersion):
            bound = Version(clause.version.removesuffix(".*"))
            release = [*bound.release[:-1], bound.release[-1] + 1]
            above = [*bound.release, 0, 0, 0, 1]
            probes += [bound, *(Version(".".join(map(str, each))) for each in (release, above))]
    return any(together.contains(probe, prereleases=True) for probe in probes)


def is_exact(specifier: str) -> bool:
    return any(clause.startswith("==") and "*" not in clause for clause in specifier.split(","))


def shortest_form(specifiers: Iterable[str]) -> str:
    """An exact version or a series if there is one, else the clauses less the lower floors."""
    clauses = [clause for specifier in specifiers for clause in specifier.split(",") if clause]
    if fixed := [clause for clause in clauses if clause.startswith("==")]:
        return next(filter(is_exact, fixed), fixed[0])
    floors = [clause for clause in clauses if clause.startswith(">=")]
    lower = sorted(set(floors), key=lambda clause: Version(clause[2:]))[:-1]
    return ",".join(dict.fromkeys(clause for clause in clauses if clause not in lower))


def poetry_marker(entry: Mapping[str, object]) -> str:
    """The `python`, `platform` and `markers` of a Poetry dependency, as one standard marker."""
    conditions = []
    if python := entry.get("python"):
        conditions.append(" or ".join(map(_python_marker, re.split(r"\|\|?", str(python)))))
    if platform := entry.get("platform"):
        conditions.append(f"sys_platform == {str(platform)!r}")
    if markers := entry.get("markers"):
        conditions.append(str(markers))
    return " and ".join(f"({each})" for each in conditions)


def _python_marker(constraint: str) -> str:
    clauses = re.findall(r"([<>=!~]+)\s*([\w.*]+)", from_poetry(constraint)) or [(">=", "0")]
    return " and ".join(
        f"python{'_full' * (version.count('.') > 1)}_version {sign} '{version}'"
        for sign, version in clauses
    )


def from_poetry(constraint: str) -> str:
    """Poetry's `^1.2`, `~1.2` and bare `1.2` in the standard notation."""
    constraint = constraint.strip()
    if constraint == "*" or "|" in constraint:
        return ""
    if not (match := re.fullmatch(r"([\^~]?)\s*(\d{1,9}(?:\.\d{1,9})*)(\S*)", constraint)):
        return re.sub(r"(?<=[\w*])\s+(?=[<>=!~])", ",", constraint)
    sign, version, suffix = match.groups()
    if not sign or "," in suffix:
        return f"=={version}{suffix}" if not sign else f">={version}{suffix}"
    parts = [int(part) for part in version.split(".")]
    first_nonzero = next((place for place, part in enumerate(parts) if part), len(parts) - 1)
    raised = first_nonzero if sign == "^" else min(1, len(parts) - 1)
    return f">={version}{suffix},<{'.'.join(map(str, [*parts[:raised], parts[raised] + 1]))}"
