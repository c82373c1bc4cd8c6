"""Crediting the agents of every stored run and family."""

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.model.agent_credit import AgentRecord, agent_records, agent_shares
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.store.agent_credit import load_teamwork, replace_agent_credits
from rl_reward_pipeline.store.documents import change_count, load_document, save_document

_DOCUMENT = "agent_records"


def credit_agents(project: Project, *, keep: bool = True) -> list[AgentRecord]:
    """Each agent's record, worked out again only if the store or the blend has changed.

    Without `keep`, nothing is written.
    """
    store, blend = project.store, project.config.agent_credit
    key = digest(change_count(store), blend.fingerprint())
    records = load_document(store, _DOCUMENT, list[AgentRecord], key)
    if records is None:
        runs = load_teamwork(store)
        credited = list(agent_shares(runs, blend))
        records = agent_records(runs, credited)
        if keep:
            replace_agent_credits(store, credited)
            save_document(store, _DOCUMENT, records, key)
    return records
