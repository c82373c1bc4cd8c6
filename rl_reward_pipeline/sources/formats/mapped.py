"""A team's own JSON, read through the source's field mapping."""

from collections.abc import Iterator
from typing import Any

import jmespath

from rl_reward_pipeline.core.errors import DataError, UsageError
from rl_reward_pipeline.sources.draft import Draft, Origin
from rl_reward_pipeline.sources.formats.native import with_fields
from rl_reward_pipeline.sources.formats.several import each_run
from rl_reward_pipeline.sources.messages import read_chat
from rl_reward_pipeline.sources.settings import FieldMapping
from rl_reward_pipeline.sources.values import Fields, as_object, as_text, quoted

_RUN_FIELDS = ("id", "task_id", "outcome", "agent", "finished_at")


class Mapped:
    name, version = "mapped", 1

    def __init__(self, mapping: FieldMapping) -> None:
        self._mapping = mapping
        for name, path in mapping.model_dump(exclude={"roles"}, exclude_none=True).items():
            try:
                jmespath.compile(path)
            except ValueError:
                raise UsageError(
                    f"fields.{name} = {quoted(path)} is not a JMESPath expression; write a path "
                    "such as result.passed, with double quotes around a key that has a space or "
                    "dash"
                ) from None

    def recognises(self, record: Any) -> bool:
        mapping = self._mapping
        try:
            return _find(mapping.records or mapping.actions or mapping.messages, record) is not None
        except DataError:
            return False

    def read(self, record: Any, origin: Origin) -> Iterator[Draft | DataError]:
        mapping = self._mapping
        runs = _find_list(mapping.records, record) if mapping.records else [record]
        return each_run(runs, "run", lambda run: _draft(run, mapping))


def _draft(run: Any, mapping: FieldMapping) -> Draft:
    if mapping.actions:
        messages = _from_actions(run, mapping.actions, mapping)
    else:
        messages = [_message(entry, mapping) for entry in _find_list(mapping.messages, run)]
    fields = {name: _find(getattr(mapping, name), run) for name in _RUN_FIELDS}
    return with_fields(Mapped.name, read_chat(messages), fields)


def _message(entry: Any, mapping: FieldMapping) -> Fields:
    role = _find(mapping.role, entry)
    content = _find(mapping.content, entry)
    return as_object(entry) | {"role": mapping.roles.get(as_text(role), role), "content": content}


def _from_actions(run: Any, actions: str, mapping: FieldMapping) -> list[Fields]:
    prompt = _find(mapping.prompt, run) if mapping.prompt else None
    messages = [{"role": "user", "content": prompt}] if prompt else []
    observations = _find_list(mapping.observations, run) if mapping.observations else []
    for index, action in enumerate(_find_list(actions, run)):
        messages.append({"role": "assistant", "content": as_text(action)})
        messages += [{"role": "tool", "content": seen} for seen in observations[index : index + 1]]
    return messages


def _find(expression: str, value: Any) -> Any:
    try:
        return jmespath.search(expression, value)
    except (ValueError, TypeError) as error:
        # The library's own message would quote the record.
        raise DataError(
            f"the mapping {quoted(expression)} does not fit this record ({type(error).__name__})"
        ) from None


def _find_list(expression: str, value: Any) -> list[Any]:
    found = _find(expression, value)
    if not isinstance(found, list):
        raise DataError(
            f"the mapping {quoted(expression)} finds no list; correct the source's fields"
        )
    return found
