"""A synthetic domain in which only labels can tell which step is at fault."""

import random

AGENTS = ("planner", "scout", "auditor", "clerk", "editor")
_WORDS = ("ledger", "invoice", "total", "margin", "region", "quarter", "forecast", "supplier")


def conferring(count, prefix="t", culprit="auditor", seed=0):
    """Failed runs as native records, and as label dicts the turn of `culprit` in each.

    With no culprit, the cause is a step drawn by lot.
    """
    chance, records, labels = random.Random(f"{prefix}{seed}"), [], []
    for number in range(count):
        run_id, order = f"{prefix}{number}", chance.sample(AGENTS, len(AGENTS))
        messages = [{"role": "user", "content": f"Settle account {run_id}."}]
        for agent in order:
            said = " ".join(chance.choices(_WORDS, k=chance.randint(6, 14)))
            messages.append({"role": "assistant", "name": agent, "content": said})
        records.append({"id": run_id, "task_id": run_id, "outcome": 0, "messages": messages})
        cause = order.index(culprit) if culprit else chance.randrange(len(order))
        labels.append({"trajectory_id": run_id, "step_index": cause, "label": "cause"})
    return records, labels


def judged(causes):
    """A label on every step: the cause is bad, and the rest are good."""
    return [
        {**one, "step_index": index, "label": "bad" if index == one["step_index"] else "good"}
        for one in causes
        for index in range(len(AGENTS))
    ]


def as_csv(labels):
    rows = (f"{one['trajectory_id']},{one['step_index']},{one['label']}\n" for one in labels)
    return "trajectory_id,step_index,label\n" + "".join(rows)
