"""Where the viewer's labels go: into the project's store, or for loose runs into a file."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

from rl_reward_pipeline.core.errors import UsageError
from rl_reward_pipeline.core.labels import LabelName, Labels, StepLabel
from rl_reward_pipeline.core.plain_text import counted
from rl_reward_pipeline.pipeline.labels import project_labels, set_label
from rl_reward_pipeline.pipeline.project import Project
from rl_reward_pipeline.sources.label_files import label_in_file
from rl_reward_pipeline.sources.labels import LabelRow, match_labels, read_label_rows
from rl_reward_pipeline.store.labelled_runs import locate_runs
from rl_reward_pipeline.store.step_labels import load_labels

_SHOWN_PROBLEMS = 5


class Labelling:
    def __init__(self, project: Project, file: Path | None) -> None:
        self._project = project
        self._file = file
        self._lock = Lock()

    @property
    def place(self) -> str:
        if self._file:
            return (
                f"Labels are saved in {self._file.absolute()}. The viewer learns from them when it "
                "next starts, as do `score` and `evaluate` when given the file with --labels."
            )
        return (
            "Labels are saved in the project's store. "
            "The next training learns from them; `rl-reward run --retrain` does it now."
        )

    def current(self) -> Labels:
        is_there = self._file and self._file.exists()
        rows = read_label_rows(self._file, may_be_empty=True) if self._file and is_there else []
        return project_labels(self._project, rows)

    def peoples(self) -> list[StepLabel]:
        """One for each step, and a cause before any other."""
        standing = (one for one in self.current().standing if one.origin != "model")
        ordered = sorted(standing, key=lambda one: one.label == "cause")
        return sorted({(one.trajectory_id, one.step_index): one for one in ordered}.values())

    def of_run(self, run_id: str) -> dict[int, LabelName]:
        return {one.step_index: one.label for one in self.peoples() if one.trajectory_id == run_id}

    def set(self, run_id: str, step: int, label: LabelName | None) -> LabelName | None:
        """Returns the label that setting again would undo this."""
        with self._lock:
            if problems := self._matched([LabelRow("Not saved", run_id, str(step), "good")]).unused:
                raise UsageError(f"{problems[0]}.")
            if self._file:
                before = self.of_run(run_id).get(step)
            else:
                own = (
                    x for x in load_labels(self._project.store, [run_id]) if x.origin == "person"
                )
                before = next((one.label for one in own if one.step_index == step), None)
            self._keep(run_id, step, label)
        return before

    def add_file(self, name: str, content: bytes) -> list[str]:
        """Its labels become the user's own, beside the earlier ones. Returns what to tell them."""
        with TemporaryDirectory(prefix="rl-reward-") as folder:
            copy = Path(folder, re.sub(r"[^\w.-]|^\.", "_", name[-60:]) or "labels")
            copy.write_bytes(content)
            found = self._matched(read_label_rows(copy))
        with self._lock:
            for one in sorted(found.standing, key=lambda one: one.label == "cause"):
                self._keep(one.trajectory_id, one.step_index, one.label)
        left_out = f" Left out {len(found.unused):,}:" if found.unused else ""
        added = f"Added {counted(len(found.standing), 'label')}.{left_out}"
        return [added, *found.unused[:_SHOWN_PROBLEMS]]

    def _matched(self, rows: list[LabelRow]) -> Labels:
        located = locate_runs(self._project.store, {row.run_id for row in rows})
        return match_labels(rows, {run_id: steps for run_id, (_, steps) in located.items()})

    def _keep(self, run_id: str, step: int, label: LabelName | None) -> None:
        if self._file:
            label_in_file(self._file, run_id, step, label)
        else:
            set_label(self._project.store, run_id, step, label)
