"""The `step_labels` asset."""

from collections import Counter
from collections.abc import Iterator

import dagster as dg

from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.defs.links import viewer_link
from rl_reward_pipeline.defs.metadata import column_schema, table
from rl_reward_pipeline.defs.resources import ProjectResource
from rl_reward_pipeline.pipeline.labels import configured_fault, peoples_labels_key, update_labels

_COLUMNS = {
    "trajectory_id": ("text", "The run."),
    "step_index": ("int", "From 0."),
    "label": ("text", "good, bad, or cause: this step made the run fail."),
    "origin": ("text", "person, file or model. Each outranks the next."),
    "given_by": ("text", "The name of the file or the model."),
}
_ORIGINS = {"person": "a person, in the viewer", "file": "a file", "model": "a language model"}
_USABLE = dg.AssetCheckSpec(
    "labels_are_usable",
    asset="step_labels",
    description="The labels file can be read, and every label is about a stored step.",
)


@dg.asset(
    deps=["trajectories"],
    group_name="history",
    kinds={"python", "sql"},
    metadata=column_schema(_COLUMNS),
    check_specs=[_USABLE],
)
def step_labels(project: ProjectResource) -> Iterator[dg.MaterializeResult[None]]:
    """What people and language models hold of single steps. The next training learns from it.

    Labels come from the viewer, the file in `evaluation.labels`, and a model's diagnoses.
    """
    labels, fault = update_labels(project), configured_fault(project.config)
    counts = Counter((one.origin, one.label) for one in labels.standing)
    unused = f"{counted(len(labels.unused), 'label')} could not be used." * bool(labels.unused)
    yield dg.MaterializeResult(
        data_version=dg.DataVersion(peoples_labels_key(project)),
        metadata={
            "dagster/row_count": len(labels.standing),
            "labelled runs": len(labels.run_ids),
            "give labels": viewer_link(project.config, "labels"),
            "labels": table(
                {"from": _ORIGINS[origin], "label": label, "steps": count}
                for (origin, label), count in counts.most_common()
            ),
            "not used": table({"why": why} for why in labels.unused),
        },
        check_results=[
            dg.AssetCheckResult(
                passed=not (fault or unused),
                severity=dg.AssetCheckSeverity.WARN,
                description=str(fault) if fault else unused or "No label was passed over.",
            )
        ],
    )
