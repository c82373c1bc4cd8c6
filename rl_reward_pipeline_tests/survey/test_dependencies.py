import json
from contextlib import contextmanager, suppress
from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet

from rl_reward_pipeline.core.errors import DataError, UsageError
from rl_reward_pipeline.survey.dependencies import conflicts
from rl_reward_pipeline.survey.dependencies.pins import read_pins
from rl_reward_pipeline.survey.dependencies.versions import can_all_hold, from_poetry
from rl_reward_pipeline.survey.parse import parse_file
from rl_reward_pipeline.survey.snapshot import Snapshot
from rl_reward_pipeline.survey.symbols import read_module
from rl_reward_pipeline_tests.repositories import (
    documents_of,
    http_server,
    survey_of,
    surveyed,
    write_files,
)

PINS_OF_TORCH = {
    "pyproject.toml": "[project]\ndependencies = [\n  'torch==2.4.0',\n  'x; os_name==\"nt\"']",
    "lib/pyproject.toml": "[tool.poetry.dependencies]\ntorch = { version = '2.4.0' }",
    "setup.py": "CORE = ['torch==2.4.0']\nsetup(install_requires=['numpy'] + CORE)",
    "setup.cfg": "[options]\ninstall_requires =\n    torch==2.4.0",
    "requirements.txt": "\ufeff# torch==1.0\r\n-e .\r\nTorch == 2.4.0+cu121 \\\r\n  --hash=00",
    "requirements/base.txt": "torch==2.4.0  # why",
    "environment.yml": "dependencies:\n  - pytorch=2.4.0=cuda\n  - pip:\n    - numpy",
    "uv.lock": '[[package]]\nname = "torch"\nversion = "2.4.0"',
    "Pipfile.lock": '{"default": {\n  "torch": {\n "version": "==2.4.0"}}}',
    "install.sh": 'export V="2.4.0"\n# pip install torch==1.0\npip install \\\n "torch==${V}" -rx',
    "Dockerfile": "ARG V=2.4.0\nRUN pip3 install --no-cache-dir torch==$V && echo done",
    "README.md": "Needs torch.\n```bash\npip install torch==2.4.0\n```",
}


@pytest.mark.parametrize("path", PINS_OF_TORCH)
def test_a_pin_is_found_and_cited_in_every_kind_of_file(tmp_path, path):
    needs = surveyed(tmp_path, {path: PINS_OF_TORCH[path]}).dependencies
    assert needs.specifier("torch") == "==2.4.0" and "x" not in needs.pins
    line = PINS_OF_TORCH[path].split("\n")[needs.pins["torch"][0].evidence.line - 1]
    assert "torch" in line.lower() and "1.0" not in line and "Needs" not in line


def test_a_projects_own_files_outrank_its_examples_and_a_lock_settles_a_range(tmp_path):
    files = {
        "pyproject.toml": "[project]\ndependencies = ['torch>=2']",
        "uv.lock": PINS_OF_TORCH["uv.lock"],
        "examples/old/requirements.txt": "torch==2.1.0",
        "requirements-dev.txt": "torch==2.2.0",
    }
    assert surveyed(tmp_path, files).dependencies.specifier("torch") == "==2.4.0"


def test_conflicts_with_python_installed_packages_and_gpus(tmp_path):
    files = {
        "pyproject.toml": "[project]\nrequires-python = '<3.11'\n"
        "dependencies = ['torch==2.4.0', 'numpy<2', 'vllm']",
        "train.sh": "N=8\npython -m train model=org/Model-7B trainer.n_gpus_per_node=$N",
    }
    write_files(tmp_path, {"freeze.txt": "torch==2.4.0+cu121\nNumPy==2.1.0\nmine @ file:///x"})

    def clashing(**environment):
        found = surveyed(tmp_path, files, environment=environment).dependencies.conflicts
        return [conflict.subject for conflict in found]

    assert clashing() == ["python", "GPU", "GPU memory"]
    assert clashing(python="3.10", gpus=8, freeze="freeze.txt") == ["numpy"]


@pytest.mark.parametrize("content", [None, b"torch  2.4.0", "torch==2.4.0".encode("utf-16")])
def test_a_file_that_is_no_freeze_is_refused(tmp_path, content):
    if content:
        (tmp_path / "freeze.txt").write_bytes(content)
    with pytest.raises(UsageError, match=r"freeze\.txt.*pip freeze"):
        surveyed(tmp_path, {"a.py": ""}, environment={"freeze": "freeze.txt"})


def test_repositories_that_cannot_share_an_environment(tmp_path):
    one, other, loose = (
        surveyed(tmp_path / name, {"requirements.txt": f"torch{pin}\nnumpy"}).dependencies
        for name, pin in (("a", "==2.4.0"), ("b", ">2.5,<3"), ("c", ">=2"))
    )
    assert conflicts.between(one, other) == ["torch"]
    assert conflicts.between(one, loose) == conflicts.between(other, loose) == []


@contextmanager
def package_index(as_json, wheels=None):
    """`wheels` gives, by `VERSION-TAG`, what the index says of each."""
    asked = []
    wheels = wheels or {f"{each}-cp38-abi3-linux_x86_64": {} for each in ("0.6.3", "0.7.0")}
    files = [{"url": f"../../f/vllm-{name}.whl"} | said for name, said in wheels.items()]

    def link(file):
        said = " ".join(f'data-{key}="{escape(file[key])}"' for key in file.keys() - {"url"})
        return f'<a href="{file["url"]}#sha256=0" {said}>x</a>'

    def respond(request, body):
        asked.append(request.path)
        if request.path == "/simple/vllm/" and as_json:
            page = json.dumps({"files": files})
            return 200, {"Content-Type": "application/vnd.pypi.simple.v1+json"}, page.encode()
        if request.path == "/simple/vllm/":
            return 200, {}, "".join(map(link, files)).encode()
        if request.path.startswith("/f/vllm-") and request.path.endswith(".metadata"):
            return 200, {}, b"Requires-Dist: torch==2.4.0\nRequires-Dist: x<1; extra == 'audio'\n"
        return 404, {}, b""

    with http_server(respond) as url:
        yield f"{url}/simple", asked


@pytest.mark.parametrize("as_json", [True, False])
def test_a_pin_is_followed_one_level_and_the_answer_is_kept(tmp_path, as_json):
    offline = surveyed(tmp_path, {"requirements.txt": "vllm<=0.6.3"}).dependencies
    assert offline.specifier("torch") is None and "not checked" in offline.not_checked[0]
    with package_index(as_json) as (url, asked):
        needs = surveyed(tmp_path, {}, index_url=url).dependencies
    assert (needs.specifier("torch"), needs.pins["torch"][0].via) == ("==2.4.0", "vllm 0.6.3")
    assert len(asked) == 2 and "x" not in needs.pins and not needs.not_checked
    changed = {"requirements.txt": "vllm<=0.6.3\ntorch>=2.6\nother==1"}
    needs = surveyed(tmp_path, changed, index_url=url).dependencies
    assert "its own pins disagree" in needs.conflicts[0].text
    assert "other==1" in needs.not_checked[0] and "cannot be reached" in needs.not_checked[0]


@pytest.mark.parametrize(
    ("tag", "installs"),
    [
        ("cp312-cp312-manylinux_2_17_x86_64.manylinux2014_x86_64", True),
        ("cp38-abi3-manylinux1_x86_64", True),
        ("py2.py3-none-any", True),
        ("cp39-cp39-linux_x86_64", False),
        ("cp313-abi3-manylinux_2_28_x86_64", False),
        ("cp312-cp312-win_amd64", False),
        ("py3-none-macosx_11_0_x86_64", False),
        ("cp312-cp312-musllinux_1_2_x86_64", False),
        ("cp312-cp312-manylinux_2_28_aarch64", False),
    ],
)
def test_a_pinned_release_without_a_wheel_for_you_is_a_conflict(tmp_path, tag, installs):
    with package_index(True, {f"0.6.3-{tag}": {}}) as (url, _):
        needs = surveyed(tmp_path, {"requirements.txt": "vllm==0.6.3"}, index_url=url).dependencies
    expected = "python: vllm 0.6.3 has no wheel for Python 3.12 on Linux (requirements.txt:1)"
    assert list(map(str, needs.conflicts)) == ([] if installs else [expected])


@pytest.mark.parametrize("as_json", [True, False])
@pytest.mark.parametrize(("pin", "chosen"), [("<1", "0.1"), ("==0.4", "0.4")])
def test_the_release_followed_is_one_that_pip_would_take(tmp_path, as_json, pin, chosen):
    wheels = {
        "0.1-py3-none-any": {"requires-python": ">=3.9"},
        "0.2-py3-none-win_amd64": {},
        "0.3-py3-none-any": {"requires-python": ">=3.13"},
        "0.4-py3-none-any": {"yanked": "broken"},
    }
    with package_index(as_json, wheels) as (url, _):
        needs = surveyed(tmp_path, {"requirements.txt": f"vllm{pin}"}, index_url=url).dependencies
    assert needs.pins["torch"][0].via == f"vllm {chosen}" and not needs.conflicts


def test_a_readmes_python_is_a_likely_conflict_and_the_unchecked_comes_first(tmp_path):
    write_files(tmp_path / "old", {"README.md": "Try:\n```\nconda create -n a python=3.8\n```"})
    write_files(tmp_path / "new", {"requirements.txt": "vllm==0.6.3"})
    matrix = documents_of(survey_of(tmp_path, "old", "new"))["COMPARISON_MATRIX.md"]
    old, new = matrix.partition("## Dependencies")[2].partition("| old |")[2].splitlines()[:2]
    assert "a likely conflict" in old and "[`README.md:3`](" in old and "none found" not in old
    assert new.index("Not checked") < new.index("none found")


@pytest.mark.parametrize(
    ("given", "python", "expected"),
    [
        ("[{version='1.0', python='<3.9'}, {version='2.0', python='^3.9'}]", "3.12", "==2.0"),
        ("[{version='1.0', python='<3.9'}, {version='2.0', python='^3.9'}]", "3.8", "==1.0"),
        (
            "[{version='1.0', platform='darwin'}, {version='2.0', platform='linux'}]",
            "3.12",
            "==2.0",
        ),
        ("{version='1.0', python='~3.8 || 3.12'}", "3.12.4", "==1.0"),
        ("{version='1.0', python='>=3.8.1 <3.11'}", "3.12", None),
        ("{version='1.0', python='*', markers=\"os_name == 'nt'\"}", "3.12", None),
    ],
)
def test_poetrys_lists_and_conditions(tmp_path, given, python, expected):
    files = {"pyproject.toml": f"[tool.poetry.dependencies]\ntorch = {given}"}
    needs = surveyed(tmp_path, files, environment={"python": python}).dependencies
    assert needs.specifier("torch") == expected


@pytest.mark.parametrize(
    ("poetry", "standard"),
    [("^2.4", ">=2.4,<3"), ("^0.6.3", ">=0.6.3,<0.7"), ("~3.9", ">=3.9,<3.10"), ("*", "")],
)
def test_poetrys_notation(poetry, standard):
    assert from_poetry(poetry) == standard


CLAUSES = st.builds(
    "{}{}.{}".format,
    st.sampled_from(["==", "!=", "<", "<=", ">", ">=", "~="]),
    *[st.integers(1, 3)] * 2,
)


@settings(derandomize=True, deadline=None)
@given(st.lists(CLAUSES, max_size=4))
def test_specifiers_can_hold_together_just_when_some_version_meets_them(clauses):
    versions = [f"{a}.{b}.{c}" for a in range(5) for b in range(5) for c in range(2)]
    assert can_all_hold(clauses) == any(SpecifierSet(",".join(clauses)).filter(versions))


PIECES = [*"\n\\\"'[]{}()=<>,;:#$ -\0\f", "torch", "2.4", "pip install ", "python", "^", "==="]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.sampled_from(sorted(PINS_OF_TORCH)),
    st.integers(0, 70),
    st.lists(st.sampled_from(PIECES), max_size=6),
)
def test_a_damaged_file_gives_pins_that_resolve_or_our_own_error(path, place, pieces):
    text = PINS_OF_TORCH[path].replace("\r", "")
    snapshot = Snapshot((path,), {path: text[:place] + "".join(pieces) + text[place:]})
    pins = read_pins(snapshot, {path: "own"}, "3.12").main
    assert all(snapshot.resolves(pin.evidence) for pin in pins)
    assert can_all_hold(pin.specifier for pin in pins) or pieces
    assert "torch" in {pin.package for pin in pins} or pieces
    for name in ("a.py", "a.ipynb"):
        with suppress(DataError):
            read_module(name, parse_file(name, snapshot.texts[path]))
