"""Crediting the agents of every stored run and family."""

from rl_reward_pipeline.model.agent_credit import AgentRecord, agent_records
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.store.agent_credit import agent_sums, keep_agent_credits


def credit_agents(project: Project) -> list[AgentRecord]:
    """Bring `agent_credits` up to date, and give each agent's record."""
    store, blend = project.store, project.config.agent_credit
    keep_agent_credits(store, blend)
    with store.read() as connection:
        return agent_records(agent_sums(connection, blend))
