"""The survey row: one repository as `rl-reward survey --json` prints it."""

from collections.abc import Sequence

from rl_reward_pipeline.survey.dependencies.conflicts import between
from rl_reward_pipeline.survey.findings import Dependencies, Surveyed


def survey_rows(repositories: Sequence[Surveyed]) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = []
    for repository in repositories:
        analysis, needs = repository.analysis, repository.dependencies
        others = [other for other in repositories if other is not repository]
        rows.append(
            {
                "name": repository.name,
                "commit": analysis.checkout.commit if analysis else None,
                "features": analysis.features if analysis else {},
                "dependencies": _dependencies(needs, others) if needs else None,
                "problems": [line for each in repository.records for line in each.problems],
                "stale": repository.stale,
                "error": repository.error,
            }
        )
    return rows


def _dependencies(needs: Dependencies, others: Sequence[Surveyed]) -> dict[str, object]:
    return {
        "python": needs.specifier("python"),
        "torch": needs.specifier("torch"),
        "gpu": needs.gpu,
        "conflicts": list(map(str, needs.conflicts)),
        "not_checked": needs.not_checked,
        "cannot_share_with": {
            other.name: packages
            for other in others
            if other.dependencies and (packages := between(needs, other.dependencies))
        },
    }
