"""Knowing a stored run again, after a release has changed how its log is read or masked."""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import PurePosixPath

from msgspec.structs import replace

from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.core.trajectory import Trajectory
from rl_reward_pipeline.sources.claims import Found, Proposal
from rl_reward_pipeline.sources.draft import scope_of
from rl_reward_pipeline.sources.identity import Entry, KnownRun
from rl_reward_pipeline.sources.likeness import Wording
from rl_reward_pipeline.sources.logs import LogFile
from rl_reward_pipeline.store.database import Store
from rl_reward_pipeline.store.forgotten import already_barred
from rl_reward_pipeline.store.identities import (
    drop_runs,
    runs_in_files,
    runs_in_no_file,
    runs_without_identity,
    save_identities,
)

_MOST_COMPARED = 100


class FormerReadings:
    """Making one gives an identity to each run that format 1 stored."""

    def __init__(self, store: Store, known: Collection[str], files: Iterable[LogFile]) -> None:
        """`known` names the files that were read before, and `files` are those to read now."""
        self._store = store
        self._namesakes: dict[str, list[str]] = defaultdict(list)
        for name in known:
            self._namesakes[_stem(name)].append(name)
        self._modified = {}
        for file in files:
            with suppress(OSError):
                self._modified[file.name] = file.path.stat().st_mtime
        self._unclaimed: _Unclaimed | None = None
        for batch in runs_without_identity(store):
            with store.write() as connection:
                save_identities(store, connection, (_identity(run, file) for run, file, _ in batch))

    def keys_of(self, entries: Mapping[Entry, Trajectory]) -> dict[Entry, str]:
        """For each record that has one, the key of the run that it was read as before."""
        if not entries:
            return {}
        self._unclaimed = self._unclaimed or _Unclaimed(self._store, self._modified)
        keys = {
            entry: key
            for entry, run in entries.items()
            if (key := self._unclaimed.take(entry, run))
        }
        return keys | self._forgotten([entry for entry in entries if entry not in keys])

    def drop_absorbed(self) -> int:
        """Removes runs that are now read as part of another, such as a sub-agent's of its parent.

        Such a run's file is unchanged and no longer gives it, and the other has all its steps and
        more. A mere copy stays, with its id.
        """
        parts = {
            run.id: _actions(run)
            for run, file, stored_at in chain.from_iterable(runs_in_no_file(self._store))
            if run.steps and self._modified.get(file, math.inf) <= stored_at
        }
        by_action = defaultdict(list)
        for run_id, actions in parts.items():
            by_action[min(actions)].append(run_id)
        absorbed = set[str]()
        for run, _, _ in chain.from_iterable(runs_in_files(self._store) if parts else ()):
            whole = _actions(run)
            near = (run_id for action in whole for run_id in by_action.get(action, ()))
            absorbed.update(run_id for run_id in near if parts[run_id] < whole)
        drop_runs(self._store, absorbed)
        return len(absorbed)

    def _forgotten(self, entries: Sequence[Entry]) -> dict[Entry, str]:
        """Format 1 barred an id that began with a file's name, which rotation may have changed."""
        former_ids = {
            scope_of(name) + entry.run.id.removeprefix(scope_of(entry.file)): entry
            for entry in entries
            for name in self._namesakes[_stem(entry.file)][:_MOST_COMPARED]
            # The rest of such an id is a hash of the run's text.
            if entry.run.basis != "id" and entry.run.names[:1] == (None,)
        }
        with self._store.write() as connection:
            barred = already_barred(connection, "run", former_ids)
            keys = {former_ids[run_id]: digest(run_id) for run_id in barred}
            ghosts = {k: KnownRun(k, None, None, e.claim, None, None) for e, k in keys.items()}
            save_identities(self._store, connection, ghosts.values())
        return keys


class _Unclaimed:
    """The stored runs that no record has turned out to be."""

    def __init__(self, store: Store, modified: dict[str, float]) -> None:
        self._wordings: dict[str, Wording] = {}  # by key
        self._by_word: dict[int, list[str]] = defaultdict(list)
        # By file: runs that it must still hold, since it has not changed since they were stored.
        self._held: dict[str, dict[str, None]] = defaultdict(dict)
        for run, file, stored_at in chain.from_iterable(runs_in_no_file(store)):
            found, key = _as_found(run, file), digest(run.id)
            is_held = modified.get(file, math.inf) <= stored_at
            if is_held or found.basis != "id":
                self._wordings[key] = wording = Wording.of(found)
                for word in wording.sample:
                    self._by_word[word].append(key)
                if is_held or not wording.words:  # of a run that was read as empty, nothing is lost
                    self._held[file][key] = None

    def take(self, entry: Entry, run: Trajectory) -> str | None:
        held, has_id = self._held[entry.file], entry.run.basis == "id"
        if not self._wordings or (has_id and not held):
            return None
        wording = Wording.of(entry.run.found(run))
        rarest = sorted(filter(None, map(self._by_word.get, wording.words)), key=len)[:3]
        near = [
            entry.key,
            *(key for own in rarest for key in own[:_MOST_COMPARED]),
        ]
        left = {
            key: self._wordings[key]
            for key in (*near, *islice(held, _MOST_COMPARED))
            if key in self._wordings
        }
        alike = [key for key in left if key in held or (not has_id and wording.may_be(left[key]))]
        best = min(alike, key=lambda key: wording.distance(left[key]), default=None)
        if best:
            del self._wordings[best]
            held.pop(best, None)
        return best


def _actions(run: Trajectory) -> set[int]:
    return {hash(step.action) for step in run.steps}


def _stem(file: str) -> str:
    """What rotation leaves of a name: `runs` of `runs.jsonl.1.gz` and of `runs-0412.jsonl`."""
    return re.split(r"[-_.\d]", PurePosixPath(file).name)[0]


def _as_found(run: Trajectory, file: str) -> Found:
    scope = scope_of(file)
    is_derived = run.id in (scope, file) or run.id.startswith((f"{scope}:", f"{scope}~"))
    task_is_local = run.task_id == run.id or scope in run.task_id
    return Found(run, "text" if is_derived else "id", task_is_local=task_is_local)


def _identity(run: Trajectory, file: str) -> KnownRun:
    stored = Proposal.of(_as_found(run, file))
    unsure = replace(stored.claim, mark="", version=digest("stored", run.id))
    return KnownRun(digest(run.id), run.id, run.task_id, unsure, stored.finished, run.outcome)
