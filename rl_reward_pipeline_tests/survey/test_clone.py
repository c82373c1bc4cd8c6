import base64
import os
import socket
from pathlib import Path

import pytest
from pydantic import ValidationError

from rl_reward_pipeline.survey.clone import web_url
from rl_reward_pipeline.survey.settings import Repository
from rl_reward_pipeline_tests.repositories import (
    PLAIN,
    RND,
    commit,
    git,
    git_server,
    survey_of,
    write_files,
)

TOKEN = "s3cr3t-t0ken-value"


def exploration(found):
    return found.analysis.features["Exploration incentives"].verdict


def test_a_remote_is_fetched_shallow_without_its_large_files_and_follows_new_commits(tmp_path):
    origin = tmp_path / "served" / "lib"
    commit(origin, {"a.py": PLAIN})
    first = commit(origin, {"big.py": "x = 1\n" * 1000})
    with git_server(origin.parent) as url:
        survey = survey_of(tmp_path, f"{url}/lib", max_file_kilobytes=2)
        (found,) = survey.refresh()
        assert (found.analysis.checkout.commit, exploration(found)) == (first, "no")
        assert found.analysis.problems == (
            "big.py: not in this copy, which leaves out large files",
        )
        assert git(found.analysis.checkout.location, "rev-list", "--count", first) == "1"
        second = commit(origin, {"rnd.py": RND})
        (found,) = survey.refresh()
    assert (found.analysis.checkout.commit, exploration(found)) == (second, "yes")
    (found,) = survey.refresh()
    assert found.stale and exploration(found) == "yes"
    assert survey.check_citations()[1] == []


@pytest.mark.parametrize("remote", [False, True])
def test_a_ref_names_a_branch_a_tag_or_a_commit(tmp_path, remote):
    origin = tmp_path / "served" / "lib"
    old = commit(origin, {"a.py": PLAIN})
    git(origin, "tag", "-a", "v1", "-m", "first")
    git(origin, "branch", "stable")
    commit(origin, {"rnd.py": RND})
    with git_server(origin.parent) as url:
        address = {"url": f"{url}/lib"} if remote else {"path": origin}
        refs = [address | {"ref": ref} for ref in ("v1", "stable", old, "absent")]
        *found, missing = survey_of(tmp_path, *refs).refresh()
    assert [each.analysis.checkout.commit for each in found] == [old] * 3
    assert "absent" in missing.error


def test_a_token_is_used_and_written_nowhere(tmp_path, monkeypatch):
    commit(tmp_path / "served" / "lib", {"rnd.py": RND})
    home = write_files(tmp_path / "home", {".gitconfig": "[credential]\nhelper = store\n"})
    monkeypatch.setenv("HOME", str(home))
    expected = f"Basic {base64.b64encode(f'me:{TOKEN}'.encode()).decode()}"
    with git_server(tmp_path / "served", expected) as url:
        private = url.replace("://", f"://me:{TOKEN}@")
        addresses = [f"{private}/lib", f"{private}/gone", f"{url}/lib?token={TOKEN}", f"{url}/lib"]
        survey = survey_of(tmp_path, *addresses)
        good, *refused = survey.refresh()
    assert exploration(good) == "yes" and all(each.error for each in refused)
    assert "needs credentials" in refused[-1].error
    assert TOKEN not in str([survey.progress.lines, survey.documents().matrix(), good, refused])
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [path for path in files if TOKEN.encode() in path.read_bytes()] == []


@pytest.mark.parametrize(
    ("limits", "cause"),
    [({"connect_seconds": 0.3}, "no answer in"), ({"clone_seconds": 0.3}, "more than 0.3 s")],
)
def test_a_silent_server_is_given_up_on(tmp_path, limits, cause):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/lib"
        (found,) = survey_of(tmp_path, url, **limits).refresh()
    assert cause in found.error


@pytest.mark.parametrize(
    "given",
    [
        {"url": "--upload-pack=touch x"},
        {"url": "ext::sh -c id"},
        {"url": "-oProxyCommand=x@host:path"},
        {"path": ".", "ref": "--output=x"},
        {"path": ".", "name": "../outside"},
        {},
    ],
)
def test_what_git_could_take_for_an_option_or_command_is_refused(given):
    with pytest.raises(ValidationError):
        Repository.model_validate(given)


def test_mirrors_stand_in_for_a_url_or_a_prefix_and_citations_still_link_to_the_url(tmp_path):
    head = commit(tmp_path / "mirror" / "team" / "lib", {"rnd.py": RND})
    commit(tmp_path / "single", {"a.py": PLAIN})
    host = "http://127.0.0.1:1"
    mirrors = {host: "mirror", f"{host}/team/other.git": "single"}
    survey = survey_of(tmp_path, f"{host}/team/lib.git", f"{host}/team/other", mirrors=mirrors)
    assert [exploration(each) for each in survey.refresh()] == ["yes", "no"]
    matrix = survey.documents().matrix()["COMPARISON_MATRIX.md"]
    assert f"({host}/team/lib/blob/{head}/rnd.py#L4)" in matrix


@pytest.mark.parametrize(
    ("url", "page"),
    [
        ("https://me:secret@example.com/a/b.git", "https://example.com/a/b"),
        ("git@example.com:a/b.git", "https://example.com/a/b"),
        ("ssh://git@example.com:22/a/b", "https://example.com/a/b"),
        ("https://example.com/a)[x](y", None),
        ("/srv/git/b", None),
    ],
)
def test_web_pages_of_urls(url, page):
    assert web_url(url) == page


def test_a_checkout_is_read_at_its_commit_and_left_as_it_was(tmp_path):
    commit(tmp_path / "lib", {"a.py": PLAIN})
    write_files(tmp_path / "lib", {"rnd.py": RND})
    before = {path: path.stat().st_mtime_ns for path in (tmp_path / "lib").rglob("*")}
    (found,) = survey_of(tmp_path, (tmp_path / "lib").as_uri()).refresh()
    assert exploration(found) == "no"
    assert before == {path: path.stat().st_mtime_ns for path in (tmp_path / "lib").rglob("*")}


def test_a_copy_that_lacks_a_blob_is_still_read(tmp_path):
    commit(lib := tmp_path / "lib", {"rnd.py": RND, "lost.py": PLAIN})
    blob = git(lib, "rev-parse", "HEAD:lost.py")
    Path(lib, ".git", "objects", blob[:2], blob[2:]).unlink()
    (found,) = survey_of(tmp_path, lib).refresh()
    assert exploration(found) == "yes" and "lost.py" in found.analysis.problems[0]


@pytest.mark.parametrize("committed", [False, True])
def test_bad_files_are_reported_and_nothing_is_followed_or_run(tmp_path, committed):
    outside = write_files(tmp_path / "outside", {"rnd.py": RND})
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    files = {"setup.py": trap, "old.py": "print 'x'", "deep.py": "x = 1" + "+1" * 9000}
    lib = write_files(tmp_path / "lib", files)
    (lib / "rnd.py").symlink_to(outside / "rnd.py")
    (lib / "up").symlink_to("../outside")
    (lib / "inside.py").symlink_to("setup.py")
    (lib / "binary.py").write_bytes(bytes(range(256)))
    commit(lib, {}) if committed else os.mkfifo(lib / "pipe.py")
    (found,) = survey_of(tmp_path, lib).refresh()
    reported = {problem.partition(":")[0] for problem in found.analysis.problems}
    assert reported == {"rnd.py", "up", "old.py", "deep.py", "binary.py"}
    assert exploration(found) == "no" and not (tmp_path / "ran").exists()


@pytest.mark.parametrize("limit", [{"max_files": 1}, {"max_megabytes": 1e-5}])
def test_an_oversized_repository_is_refused_with_the_setting_to_raise(tmp_path, limit):
    commit(tmp_path / "lib", {"a.py": PLAIN, "b.py": PLAIN})
    (found,) = survey_of(tmp_path, "lib", **limit).refresh()
    assert "too large" in found.error and next(iter(limit)) in found.error


def test_empty_repositories_say_so(tmp_path):
    (tmp_path / "folder").mkdir()
    git(tmp_path, "init", "-q", "served/unborn")
    with git_server(tmp_path / "served") as url:
        found = survey_of(tmp_path, "folder", "served/unborn", f"{url}/unborn").refresh()
    assert ["empty" in each.error for each in found] == [True] * 3


def test_a_repository_with_sha_256_names_is_read_like_any_other(tmp_path):
    (origin := tmp_path / "lib").mkdir()
    git(origin, "init", "-q", "--object-format=sha256")
    (origin / "out.py").symlink_to("/elsewhere")
    head = commit(origin, {"a b/rnd.py": RND})
    survey = survey_of(tmp_path, origin)
    (found,) = survey.refresh()
    assert (len(head), found.analysis.checkout.commit, exploration(found)) == (64, head, "yes")
    assert found.analysis.problems == ("out.py: a symlink that leaves the checkout; not followed",)
    assert survey.check_citations()[1] == []
