"""Both sides of a review are as git would check them out."""

import hashlib

import pytest

from engine import InputError
from engine.core.snapshot import BASE
from tests.support.bench import write_files
from tests.support.branches import MENDED, commit, git, started
from tests.support.cli import here


def sides(client, project, path, change=None):
    run = client.load(client.review(change, repo=project, no_model=True))
    return [client.workspace(run).content(side, path) for side in (BASE, run.snapshot)]


@pytest.mark.parametrize("change", [None, "feature"])
def test_a_changed_file_has_the_line_ends_that_its_attributes_give(client, tmp_path, change):
    project = started(tmp_path, {".gitattributes": "*.csv text eol=crlf\n", "data/a b.csv": "1\r\n"})
    commit(project, {"data/a b.csv": "2\r\n"})
    if change:
        git(project, "switch", "-q", "main")
    assert sides(client, project, "data/a b.csv", change) == [b"1\r\n", b"2\r\n"]


def test_each_side_goes_by_its_own_attributes(client, tmp_path):
    project = commit(started(tmp_path, {"a.csv": "1\n"}), {".gitattributes": "*.csv text eol=crlf\n"})
    git(project, "switch", "-q", "main")
    assert sides(client, project, "a.csv", "feature") == [b"1\n", b"1\r\n"]


def test_the_content_of_lfs_is_read_and_its_program_is_not_run(client, tmp_path):
    def pointer(text):
        oid = hashlib.sha256(text.encode()).hexdigest()
        store[f".git/lfs/objects/{oid[:2]}/{oid[2:4]}/{oid}"] = text
        return f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(text)}\n"

    store = {}
    project = started(tmp_path, {".gitattributes": "*.bin filter=lfs -text\n", "a.bin": pointer("old")})
    commit(project, {"a.bin": pointer("new")})
    git(project, "switch", "-q", "main")
    write_files(project, {"a.bin": "old", **store})
    git(project, "config", "filter.lfs.smudge", f"touch {tmp_path}/ran")
    git(project, "config", "filter.lfs.required", "true")
    assert sides(client, project, "a.bin", "feature") == [b"old", b"new"]
    assert not (tmp_path / "ran").exists()
    (project / list(store)[1]).unlink()
    with pytest.raises(InputError, match="git lfs fetch origin"):
        sides(client, project, "a.bin", "feature")


def test_a_moved_submodule_is_reviewed_or_named(client, tmp_path):
    library = started(write_files(tmp_path / "library", {"unused": ""}))
    project = started(tmp_path)
    git(project, "-c", "protocol.file.allow=always", "submodule", "-q", "add", library, "lib")
    git(commit(project, {}), "branch", "-f", "main")
    commit(project / "lib", {"pages.py": MENDED})
    commit(project, {})
    assert sides(client, project, "lib/pages.py", "feature")[1] == MENDED.encode()
    git(project, "submodule", "-q", "deinit", "-f", "lib")
    with pytest.raises(InputError, match="only moves the submodule lib"):
        client.review(repo=project, no_model=True)
    commit(project, {"pages.py": MENDED})
    for change in (None, "feature"):
        run = client.load(client.review(change, repo=project, no_model=True))
        assert run.reviewed.unseen_submodules == ("lib",)


def test_with_allow_empty_a_change_of_secrets_alone_passes_and_says_so(client, tmp_path, monkeypatch):
    monkeypatch.chdir(commit(started(tmp_path), {".env.development": "A=1\n"}))
    here("review", "--no-model", code=2)
    here("review", "--no-model", "--allow-empty", "--output", tmp_path / "review.md")
    assert "nothing to review but .env.development" in (tmp_path / "review.md").read_text().replace("\\", "")


def test_no_model_is_shown_a_generated_file_and_a_change_cannot_mark_its_own(client, tmp_path):
    attributes = "*.html linguist-generated\nown.html -linguist-generated\n"
    project = started(tmp_path, {"site/.gitattributes": attributes, "engine.yaml": "generated: api/**\n"})
    names = ["api/types.ts", "site/deep/index.html", "site/own.html", "pages.py"]
    commit(
        project, {name: f"text of {name}\n" for name in names} | {".gitattributes": "* linguist-generated"}
    )
    run = client.load(client.review(repo=project, no_model=True))
    workspace = client.workspace(run)
    assert [workspace.is_generated(name) for name in names] == [True, True, False, False]
    reads = (
        workspace.read(run.snapshot, name) + (workspace.text(run.snapshot, name) or "") for name in names
    )
    for shown in (
        workspace.diff(BASE, run.snapshot),
        workspace.search(run.snapshot, "text of"),
        "".join(reads),
    ):
        assert [f"text of {name}" in shown for name in names] == [False, False, True, True]
