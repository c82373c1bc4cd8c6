"""Whether the reports and exports are behind the store. Each notes what it was last made from."""

from typing import Literal

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.pipeline.ingest import last_ingest
from rl_reward_pipeline.pipeline.labels import peoples_labels_key
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.store.documents import change_count, load_document, save_document

Result = Literal["score_report", "training_exports", "queue_rewards", "research_report"]


def results_key(project: Project) -> str:
    """Covers all that they are made from. Take it before making one."""
    config = project.config
    sections = (config.report, config.agent_credit, config.evaluation, config.diagnosis)
    outputs = (config.exports, config.write_back, config.exploration)
    return digest(
        change_count(project.store),
        project.lineage().key,
        peoples_labels_key(project),
        last_ingest(project).unreachable,
        [section.fingerprint() for section in (*sections, *outputs)],
    )


def note_result(project: Project, name: Result, key: str) -> None:
    save_document(project.store, f"made_{name}", name, key)


def stale_results(project: Project) -> list[str]:
    """Of those that are turned on."""
    config, key = project.config, results_key(project)
    wanted = {
        "score_report": True,
        "training_exports": config.exports.formats,
        "queue_rewards": config.write_back.enabled,
        "research_report": config.repositories,
    }
    return [
        name
        for name, is_on in wanted.items()
        if is_on and not load_document(project.store, f"made_{name}", str, key)
    ]
