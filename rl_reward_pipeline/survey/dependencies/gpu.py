"""What hardware a checkout asks for: GPU-only packages, and its smallest training recipe."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.survey.dependencies.scripts import expanded
from rl_reward_pipeline.survey.findings import Conflict, Evidence, Pin, Role
from rl_reward_pipeline.survey.rulebook import Layout
from rl_reward_pipeline.survey.settings import Environment
from rl_reward_pipeline.survey.snapshot import Snapshot

_GPU_COUNT = (
    r"^[^#\n]*?\b(n_gpus_per_node|nproc[_-]per[_-]node|num_gpus|n_gpus|gpus[_-]per[_-]node"
    r"|gres=gpu)[\"']?[=: ]+(?:\$\{\w+:-)?([1-9]\d{0,3})\b"
)
_MODEL_SIZE = r"^[^#\n]*?\b([A-Za-z][\w.-]{2,40}?-(\d{1,3}(?:\.\d)?)B)\b"
# Weights, gradients and Adam's two moments in mixed precision, before any activations.
_TRAINING_BYTES_PER_PARAMETER = 16


@dataclass(frozen=True)
class GpuNeeds:
    summary: str
    evidence: tuple[Evidence, ...]
    conflicts: tuple[Conflict, ...]


def gpu_needs(
    snapshot: Snapshot,
    roles: Mapping[str, Role],
    pins: Mapping[str, tuple[Pin, ...]],
    layout: Layout,
    yours: Environment,
) -> GpuNeeds:
    packages = _gpu_only(snapshot, roles, pins, layout)
    recipes = [
        path
        for path in snapshot.texts
        if path.endswith((".sh", ".bash", ".slurm"))
        and roles[path] in ("own", "example")
        and not re.search("eval|valid|infer|serve", path)
    ]
    optional = "optional: nothing that it needs runs only on a GPU"
    says = [f"required, by {', '.join(packages)}" if packages else optional]
    evidence, conflicts = list(packages.values())[:3], []
    if packages and not yours.gpus:
        text = f"{', '.join(packages)} cannot run without one, and you have none"
        conflicts.append(Conflict("GPU", text, evidence[0]))
    if smallest := _smallest(snapshot, recipes, _GPU_COUNT):
        count, place = smallest
        says.append(f"its smallest recipe uses {counted(int(count), 'GPU')}")
        evidence.append(place)
        if count > yours.gpus:
            conflicts.append(Conflict("GPU", f"{says[-1]}, and you have {yours.gpus}", place))
    full = [path for path in recipes if _smallest(snapshot, [path], _GPU_COUNT)]
    full = [path for path in full if "lora" not in snapshot.texts[path].lower()]
    if smallest := _smallest(snapshot, full, _MODEL_SIZE):
        billions, place = smallest
        memory, have = billions * _TRAINING_BYTES_PER_PARAMETER, yours.gpus * yours.gpu_memory_gb
        says.append(
            f"training its smallest model ({billions:g}B) in full takes about {memory:.0f} GB"
        )
        evidence.append(place)
        if memory > have > 0:
            text = f"{says[-1]} by our estimate, and you have {have:g} GB"
            conflicts.append(Conflict("GPU memory", text, place))
    return GpuNeeds("; ".join(says), tuple(evidence), tuple(conflicts))


def _gpu_only(
    snapshot: Snapshot,
    roles: Mapping[str, Role],
    pins: Mapping[str, tuple[Pin, ...]],
    layout: Layout,
) -> dict[str, Evidence]:
    """Those that it declares or, if it declares next to nothing, that its own code imports."""
    declared = {
        name: pins[name][0].evidence
        for name in (package.replace("_", "-") for package in layout.gpu_only)
        if name in pins and not pins[name][0].via
    }
    if declared or any(pin.source == "manifest" for each in pins.values() for pin in each[:1]):
        return declared
    imports = rf"^(?:import|from) ({'|'.join(map(re.escape, layout.gpu_only))})\b"
    own = (path for path in snapshot.texts if path.endswith(".py") and roles[path] == "own")
    found = filter(None, (snapshot.find(path, imports) for path in own))
    return {evidence.symbol: evidence for evidence in found}


def _smallest(snapshot: Snapshot, paths: list[str], pattern: str) -> tuple[float, Evidence] | None:
    found = [
        (float(match[2]), evidence)
        for path in paths
        if (match := re.search(pattern, expanded(snapshot.texts[path]), re.M | re.I))
        and (evidence := snapshot.find(path, rf"^[^#\n]*?({re.escape(match[1])})"))
    ]
    return min(found, key=lambda item: item[0], default=None)
