"""An account of each of a project's sources, as it was when last read."""

from collections.abc import Sequence

from rl_reward_pipeline.pipeline.ingest import ListedSource
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.sources.account import Account, account_of
from rl_reward_pipeline.store.identities import log_tallies, queue_tallies
from rl_reward_pipeline.store.sources import file_notes


def accounts(project: Project, logs: Sequence[ListedSource]) -> list[Account]:
    """None is given of a source that is down, or has yet to be read."""
    found = []
    with project.store.read() as connection:
        for source in {one.name: one for one in reversed(logs)}.values():
            files, listing = file_notes(connection, source.name), source.listing
            if not source.outage and (files or not listing.files):
                tallies = log_tallies(connection, source.name)
                has_pass_mark = source.settings.has_pass_mark
                found.append(
                    account_of(source.name, tallies, files, listing.skipped, has_pass_mark)
                )
        found.reverse()
        for queue in project.config.queue_sources:
            if tallies := queue_tallies(connection, queue.name):
                found.append(account_of(queue.name, tallies))
    return found
