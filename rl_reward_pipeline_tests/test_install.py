"""Which torch `make install` takes: real make and pip, with both indexes on loopback."""

import io
import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from zipfile import ZipFile

import pytest

from rl_reward_pipeline_tests.conftest import CHECKOUT
from rl_reward_pipeline_tests.repositories import http_server
from rl_reward_pipeline_tests.servers import HOST

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere PyPI's build is small")
CUDA, CPU = "9.0", "9.0+cpu"


def wheel(version):
    content, info = io.BytesIO(), f"torch-{version}.dist-info"
    with ZipFile(content, "w") as files:
        files.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: torch\nVersion: {version}"
        )
        files.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        files.writestr(f"{info}/RECORD", "")
    return content.getvalue()


@contextmanager
def index(*versions):
    """Yields its URL, and the paths that were asked for."""
    wheels, asked = {f"/torch-{one}-py3-none-any.whl": wheel(one) for one in versions}, []

    def respond(request, body):
        asked.append(path := request.path.replace("%2B", "+"))
        links = "".join(f'<a href="{name}">{name[1:]}</a>' for name in wheels)
        return 200, {"Content-Type": "text/html"}, wheels.get(path, links.encode())

    with http_server(respond) as url:
        yield url, asked


@pytest.fixture
def make_torch(tmp_path):
    """Returns the versions that were installed, and what was said."""
    shutil.copy(CHECKOUT / "Makefile", tmp_path)
    (tmp_path / "constraints.txt").write_text(f"torch=={CUDA}\n")

    def make(own_index, torch_index, gpu="no"):
        pip = {"CONFIG_FILE": os.devnull, "INDEX_URL": own_index, "TARGET": str(tmp_path / "site")}
        pip |= {"NO_CACHE_DIR": "1", "DISABLE_PIP_VERSION_CHECK": "1"}
        programs = os.path.dirname(sys.executable)
        done = subprocess.run(
            ["make", "torch", f"BIN={programs}", f"GPU={gpu}", f"TORCH_INDEX={torch_index}"],
            cwd=tmp_path,
            env={"PATH": os.environ["PATH"]} | {f"PIP_{name}": pip[name] for name in pip},
            capture_output=True,
            text=True,
            check=True,
        )
        found = tmp_path.glob("site/*.dist-info")
        return [path.stem.removeprefix("torch-") for path in found], done.stderr

    return make


def test_a_cpu_build_among_pips_own_sources_is_taken_and_no_other_index_is_asked(make_torch):
    with index(CUDA, CPU) as (own, _), index(CPU) as (pytorch, asked):
        assert (make_torch(own, pytorch), asked) == (([CPU], ""), [])


def test_otherwise_it_comes_from_pytorchs_index_unless_there_is_a_gpu(make_torch):
    with index(CUDA) as (own, _), index(CPU) as (pytorch, _):
        assert make_torch(own, pytorch, gpu="yes") == ([], "")
        assert make_torch(own, pytorch) == ([CPU], "")


def test_where_that_index_is_out_of_reach_the_install_says_so_and_goes_on(make_torch):
    with index(CUDA) as (own, _), socket.socket() as never_listening:
        never_listening.bind((HOST, 0))
        installed, said = make_torch(own, f"http://{HOST}:{never_listening.getsockname()[1]}")
    assert installed == [] and "no CPU build" in said
