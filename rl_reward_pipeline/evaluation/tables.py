"""An evaluation as rows of text, for the terminal and the Dagster UI."""

from rl_reward_pipeline.core.metrics import Estimate
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.evaluation.results import RULES, CauseResult, Drift, Evaluation

_NONE = "-"
_MATCHED = "Matched AUROC"
_OUTCOME = "Outcome AUROC"
_SHOWN_TO_LABEL = 5


def verdict_rows(evaluation: Evaluation) -> list[dict[str, str]]:
    by_labels = evaluation.measure != evaluation.outcome_measure
    return [
        {
            "Scorer": one.name,
            _MATCHED if by_labels else _OUTCOME: _estimate(one.auroc),
            "Gain over the rules": _NONE if one.name == RULES else _estimate(one.gain, "+.2f"),
            "Verdict": "(the rules)" if one.name == RULES else one.verdict.replace("_", " "),
        }
        for one in evaluation.scorers
    ]


def detail_rows(evaluation: Evaluation) -> list[dict[str, str]]:
    """With labels, these include the AUROC that the verdict does not rest on."""
    rows = []
    for one in evaluation.scorers:
        row = {"Scorer": one.name}
        if evaluation.measure != evaluation.outcome_measure:
            row[_OUTCOME] = _estimate(one.separation)
        elif evaluation.labels and evaluation.labels.good + evaluation.labels.bad:
            row[_MATCHED] = _estimate(one.matched_auroc)
        row["Best of n"] = _number(one.best_of_n.value if one.best_of_n else None)
        row["Calibration error"] = _number(one.calibration.error if one.calibration else None)
        row["Coverage"] = _number(one.coverage.share, ".0%")
        rows.append(row | {"Drift": _drift(one.drift)})
    return rows


def pick_rows(evaluation: Evaluation) -> list[dict[str, str]]:
    if not (picks := evaluation.choose):
        return []
    ways = {"choose": picks.chosen, "at random": picks.at_random, "the shortest": picks.shortest}
    passed = f"It passed, in {counted(picks.chosen.tasks, 'task')} with mixed outcomes"
    return [{"Picking an attempt": way, passed: _estimate(share)} for way, share in ways.items()]


def cause_rows(evaluation: Evaluation) -> list[dict[str, str]]:
    return _cause_rows(evaluation.causes, "Is a cause")


def model_cause_rows(evaluation: Evaluation) -> list[dict[str, str]]:
    return _cause_rows(evaluation.model_causes, "Is the model's cause")


def _cause_rows(found: CauseResult | None, title: str) -> list[dict[str, str]]:
    if not found:
        return []
    right = f"{title}, in {counted(found.top_step.count, 'failed run')}"
    own = _estimate(found.top_step), f"{found.stated:.2f}", f"{found.log_loss_saved:+.2f}"
    others = {
        "the same, without labels": found.unlearned,
        "any of the candidates": found.in_candidates,
        **found.rules,
    }
    lines = [
        ("the step with most blame", *own),
        *((way, _number(hit), _NONE, _NONE) for way, hit in others.items() if hit is not None),
    ]
    titles = "Naming the cause", right, "Stated chance", "Log loss saved"
    return [dict(zip(titles, line, strict=True)) for line in lines]


def to_label_rows(evaluation: Evaluation) -> list[dict[str, str]]:
    return [
        {"Worth labelling next": one.trajectory_id, "Step": str(one.step), "Why": one.why}
        for one in evaluation.to_label[:_SHOWN_TO_LABEL]
    ]


def novelty_rows(evaluation: Evaluation) -> list[dict[str, str]]:
    return [
        {
            "Novelty": one.name,
            "Withheld kind": one.withheld_kind or _NONE,
            "AUROC": _estimate(one.auroc),
            "Mean": _number(one.mean_novelty),
            "Coverage": _number(one.coverage.share, ".0%"),
            "Drift": _drift(one.drift),
        }
        for one in evaluation.novelty
    ]


def baseline_warning(evaluation: Evaluation) -> str | None:
    if not evaluation.unbeaten_baselines:
        return None
    return (
        f"On this history, {evaluation.scorer} is not clearly better than these baselines: "
        f"{', '.join(evaluation.unbeaten_baselines)}. `rl-reward evaluate` has the figures."
    )


def _number(value: float | None, form: str = ".2f") -> str:
    return _NONE if value is None else format(value, form)


def _estimate(found: Estimate | None, form: str = ".2f") -> str:
    if found is None:
        return _NONE
    return f"{found.value:{form}} ({found.low:{form}} to {found.high:{form}})"


def _drift(drift: Drift | None) -> str:
    return _number(drift.mean_change if drift else None, ".3f")
