"""The README and the pages, run as a reader would: `bash` and `python` blocks in a new project.

Blocks marked `sh` or `console` install, serve or need a network, and are not run.
"""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import get_args

import pytest
from markdown_it import MarkdownIt
from pydantic import BaseModel

from rl_reward_pipeline.pipeline.config import Config
from rl_reward_pipeline.scorers.registry import SCORER_NAMES, ScorerCatalog
from rl_reward_pipeline_tests.repositories import RND, commit

CHECKOUT = Path(__file__).parent.parent
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def blocks(page, language):
    tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    return [token.content for token in tokens if token.type == "fence" and token.info == language]


def pages_with(*languages):
    found = [page for page in PAGES if any(blocks(page, language) for language in languages)]
    assert found
    return pytest.mark.parametrize("page", found, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def example(cli, tmp_path_factory):
    """What `init` writes, surveying one small local repository in place of the remote ones."""
    folder, library = tmp_path_factory.mktemp("example"), tmp_path_factory.mktemp("library")
    commit(library, {"rnd.py": RND})
    cli("init", cwd=folder)
    file = folder / "rl_reward.toml"
    local = f'repositories = ["{library}"]'
    file.write_text(re.sub(r"(?ms)^repositories = \[.*?^\]", local, file.read_text()))
    cli("run", "--strict", cwd=folder)
    return folder


@pages_with("bash", "python")
def test_the_commands_run(page, example, warm, tmp_path):
    shutil.copytree(example, tmp_path, dirs_exist_ok=True)
    path = os.pathsep.join([str(warm), str(Path(sys.executable).parent), os.environ["PATH"]])
    runners = {"bash": ["bash", "-ec"], "python": [warm / "python", "-c"]}
    programs = [
        [*runner, code]
        for language, runner in runners.items()
        if (code := "\n".join(blocks(page, language)))
    ]
    for program in programs:
        done = subprocess.run(
            program, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
        assert done.stdout


@pages_with("toml")
def test_the_settings_are_valid(page):
    for text in blocks(page, "toml"):
        Config.model_validate(tomllib.loads(text))


def test_the_sample_record_is_read(cli, tmp_path):
    (record,) = blocks(CHECKOUT / "docs" / "your-data.md", "json")
    (tmp_path / "log.json").write_text(record)
    rows = cli("score", "log.json", "--json", "--strict", cwd=tmp_path).rows
    assert [row["status"] for row in rows] == ["failed", "unknown"]


def keys_of(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield name
            yield from keys_of(field.annotation)
    for part in get_args(annotation):
        yield from keys_of(part)


def test_every_setting_is_on_a_page():
    text = " ".join(page.read_text(encoding="utf-8") for page in PAGES)
    as_code = set(re.findall(r"\w+", " ".join(re.findall(r"(?s)```.*?```|`[^`]+`", text))))
    sections = [ScorerCatalog()[name].settings_class for name in (*SCORER_NAMES, "counts")]
    assert {key for section in (Config, *sections) for key in keys_of(section)} - as_code == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
