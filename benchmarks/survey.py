"""The survey's verdicts against model-labelled ones, and the time that they take.

    python -m benchmarks.survey FOLDER [--group default]

FOLDER holds a clone of each repository in survey_labels.toml, as OWNER/NAME.
"""

import argparse
import time
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.pipeline.survey import Survey
from rl_reward_pipeline.survey.findings import CODE_FEATURES
from rl_reward_pipeline.survey.settings import Repository, SurveySettings

LABELS = tomllib.loads(Path(__file__).with_name("survey_labels.toml").read_text())


def measure(group: str, folder: Path, state: Path) -> None:
    labels = {name: row for name, row in LABELS[group].items() if (folder / name).is_dir()}
    if not labels:
        print(f"{group}: none of its repositories is in {folder}")
        return
    neutral = [
        Repository(path=folder / name, name=f"r{place}") for place, name in enumerate(labels)
    ]
    survey = Survey(Config(survey=SurveySettings(index_url="")), None, neutral, state)
    started, cpu_started = time.monotonic(), time.process_time()
    findings = survey.refresh()
    seconds, cpu = time.monotonic() - started, time.process_time() - cpu_started
    defensible = first_choice = 0
    for (name, row), found in zip(labels.items(), findings, strict=True):
        for feature, label in zip(CODE_FEATURES, row.split(), strict=True):
            verdict = found.analysis.features[feature].verdict if found.analysis else found.error
            first_choice += verdict == label.split("/")[0]
            defensible += (is_right := verdict in label.split("/"))
            if not is_right:
                print(f"  {name}: {feature}: {verdict}, labelled {label}")
    citations, dead = survey.check_citations()
    print(
        f"{group}: {len(labels)} repositories, {defensible} of {len(labels) * len(CODE_FEATURES)} "
        f"cells right ({first_choice} by first choice), {len(dead)} dead of {citations} citations, "
        f"{seconds:.1f} s ({cpu:.1f} s of CPU)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--group", action="append", choices=LABELS)
    arguments = parser.parse_args()
    for group in arguments.group or LABELS:
        with TemporaryDirectory() as state:
            measure(group, arguments.folder, Path(state))


if __name__ == "__main__":
    main()
