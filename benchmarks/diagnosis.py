"""How often a language model names the labelled cause, by way of batch files.

python -m benchmarks.diagnosis DATA_DIR BATCH_DIR --write MODEL   writes BATCH_DIR/SET.jsonl
python -m benchmarks.diagnosis DATA_DIR BATCH_DIR                 scores BATCH_DIR/SET.replies.jsonl
"""

import argparse
from collections.abc import Collection, Mapping
from pathlib import Path
from statistics import fmean

from benchmarks.datasets import CAUSE_SETS
from benchmarks.quality import markdown_table
from rl_reward_pipeline.core.cache import MemoryCache
from rl_reward_pipeline.core.diagnosis import Diagnosis
from rl_reward_pipeline.core.hashing import digest
from rl_reward_pipeline.diagnosis.asking.explainer import Explainer, run_of
from rl_reward_pipeline.diagnosis.asking.failures import Failure
from rl_reward_pipeline.diagnosis.asking.replies import read_diagnosis
from rl_reward_pipeline.diagnosis.settings import DiagnosisSettings
from rl_reward_pipeline.llm.batch_files import read_replies
from rl_reward_pipeline.llm.prompts import NoAnswerError

_SAMPLE = {"who_and_when": 40, "magentic": 12, "terminal": 19, "retail": 12}

Causes = Mapping[str, Collection[int]]


def _labelled_failures(name: str, data: Path) -> tuple[list[Failure], Causes]:
    """In an order that no label decides."""
    tasks, causes = CAUSE_SETS[name](data)
    failures = [Failure(run, task) for task in tasks for run in task if causes.get(run.id)]
    return sorted(failures, key=lambda failure: digest("sample", failure.run.id)), causes


def _write(data: Path, folder: Path, model: str) -> None:
    explainer = Explainer(DiagnosisSettings(model=model), MemoryCache(), print)
    for name, count in _SAMPLE.items():
        sample = _labelled_failures(name, data)[0][:count]
        (file,), plan = explainer.write_batch([sample], folder / f"{name}.jsonl")
        print(f"{file}: {plan.requests} requests, {file.stat().st_size:,} bytes, {plan.cut} cut")


def _score(name: str, data: Path, file: Path) -> list[str]:
    """A reply that fails the checks counts as wrong."""
    failures, causes = _labelled_failures(name, data)
    runs = {failure.run.id: failure.run for failure in failures}
    replies = list(read_replies(file))
    sound: list[Diagnosis] = []
    for reply in replies:
        try:
            if isinstance(reply.text, NoAnswerError):
                raise reply.text
            sound.append(read_diagnosis(reply.text, runs[run_of(reply) or ""], "model"))
        except NoAnswerError as problem:
            print(f"{reply.place}: {problem}")
    right = [one for one in sound if one.step in causes[one.trajectory_id]]
    near = sum(any(c.step in causes[one.trajectory_id] for c in one.candidates) for one in sound)
    return [
        name,
        str(len(replies)),
        str(len(replies) - len(sound)),
        f"{len(right)} ({len(right) / len(replies):.0%})",
        f"{near / len(replies):.0%}",
        f"{fmean([one.confidence for one in sound] or [0]):.0%}",
        f"{sum(one.sure for one in right)} of {sum(one.sure for one in sound)}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with labelled, tau-bench and agentrx")
    parser.add_argument("folder", type=Path, help="where the batch files lie")
    parser.add_argument("--write", metavar="MODEL", help="write the requests for this model")
    options = parser.parse_args()
    if options.write:
        _write(options.data, options.folder, options.write)
        return
    files = {name: options.folder / f"{name}.replies.jsonl" for name in _SAMPLE}
    rows = [_score(name, options.data, file) for name, file in files.items() if file.exists()]
    header = ["Set", "Replies", "Refused", "Top step", "In three", "Stated", "Right when sure"]
    print(markdown_table(header, rows))


if __name__ == "__main__":
    main()
