"""Files that belong to the run of the file that is being read."""

from collections.abc import Iterable
from pathlib import Path

from rl_reward_pipeline.core.errors import DataError
from rl_reward_pipeline.sources.draft import Origin
from rl_reward_pipeline.sources.records import BadRecord, Record, read_records
from rl_reward_pipeline.sources.values import Fields, as_object, objects_in


def records_in(paths: Iterable[Path], origin: Origin) -> list[Fields]:
    """Their objects, in order. No link is followed out of the source's folder."""
    folder = (origin.folder or origin.path.parent).resolve()
    values = []
    for path in paths:
        try:
            if not path.resolve().is_relative_to(folder):
                origin.passed_over["files of a run that link outside the source's folder"] += 1
                continue
            for record in read_records(path):
                if isinstance(record, Record):
                    values += record.value if isinstance(record.value, list) else [record.value]
                else:
                    origin.passed_over["unreadable records in further files of a run"] += 1
        except (DataError, OSError, UnicodeDecodeError) as error:
            raise DataError(f"{path.name}, which belongs to it: {error}") from None
    return objects_in(values)


def document_in(path: Path) -> Fields:
    try:
        record = next(read_records(path), None)
    except DataError as error:
        record = BadRecord(None, str(error))
    if isinstance(record, Record):
        return as_object(record.value)
    raise DataError(
        f"{path.name}, which belongs to it: {record.cause if record else 'it is empty'}"
    )
