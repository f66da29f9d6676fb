"""What a review takes from git. These runs are only queued."""

import os
import subprocess

import pytest

from engine import InputError
from engine.core.snapshot import BASE
from engine.review.requirements import UNSTATED
from tests.support.bench import write_files
from tests.support.branches import BROKEN, MENDED, MESSAGE, PAGES, broken, commit, git, started
from tests.support.cli import here


@pytest.fixture
def taken(client):
    def taken(folder, change=None, **given):
        run = client.load(client.review(change, repo=folder, no_model=True, **given))
        return run, client.workspace(run)

    return taken


def everything_in(folder):
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()
    }


def test_uncommitted_work_a_branch_and_a_range_are_held_against_the_merge_base(taken, tmp_path):
    project = commit(broken(tmp_path), {"notes.md": "Notes.\n"}, "Add notes\n\nFor all.\n\nSigned-off-by: t")
    git(project, "switch", "-q", "main")
    commit(project, {"later.py": ""}, "Move on")
    git(project, "switch", "-q", "feature")
    write_files(project, {"pages.py": MENDED, "新.py": ""})
    os.utime(project / "notes.md")  # Git would refresh its index for this.
    before, both = everything_in(project), [MESSAGE, "Add notes\n\nFor all."]
    for change, paths, code, requirements in [
        (None, "notes.md pages.py test_pages.py 新.py", MENDED, both),
        ("feature", "notes.md pages.py test_pages.py", BROKEN, both),
        ("main...HEAD~1", "pages.py test_pages.py", BROKEN, both[:1]),
        ("HEAD^!", "notes.md", BROKEN, both[1:]),
    ]:
        run, workspace = taken(project, change)
        assert workspace.changed(BASE, run.snapshot) == tuple(paths.split())
        assert (workspace.text(run.snapshot, "pages.py"), list(run.task.requirements)) == (code, requirements)
    assert taken(project, base="HEAD")[0].task.requirements == (UNSTATED,)
    assert everything_in(project) == before


def test_the_remotes_default_branch_is_found_from_any_folder(client, tmp_path, monkeypatch):
    git(broken(tmp_path), "branch", "-m", "main", "develop")
    git(tmp_path / "project", "switch", "-q", "develop")
    git(tmp_path, "clone", "-q", "project", "clone")
    monkeypatch.chdir(write_files(tmp_path / "clone/docs", {"a.md": ""}))
    run = client.load(client.review(no_model=True))
    assert (run.reviewed.base, run.base.path) == ("origin/develop", str(tmp_path / "clone"))


def test_the_branch_chooses_no_command_and_dismisses_nothing(taken, tmp_path):
    project = started(tmp_path, {".engine-dismissed": "# Ours.\n0123456789ab  Meant.\n"})
    files = {"Cargo.toml": "", ".engine-dismissed": "ffffffffffff\n", "env/bin/python": "", ".env": "A=1\n"}
    (write_files(project, files) / "env/bin/python").chmod(0o755)
    commit(project, {})
    for change in (None, "feature"):
        run, workspace = taken(project, change)
        assert (run.task.verify, run.reviewed.verify_guessed) == (("python3 -m unittest",), True)
        assert ([each.id for each in run.dismissals], run.reviewed.withheld) == (["0123456789ab"], (".env",))
        assert ".env" not in workspace.files(run.snapshot)


def test_installed_packages_are_lent_to_a_commit_that_is_not_checked_out(taken, tmp_path):
    project = broken(tmp_path, {".gitignore": "node_modules\n"})
    git(project, "switch", "-q", "main")
    run, workspace = taken(write_files(project, {"node_modules/a.js": "lent\n", "mine.py": ""}), "feature")
    [result] = workspace.run(run.snapshot, ["cat node_modules/a.js pages.py; test ! -e mine.py"], seconds=20)
    assert (result.output, result.passed) == (f"lent\n{BROKEN}", True)


def test_line_ends_submodules_and_a_sparse_checkout_are_no_change(taken, tmp_path):
    library = started(write_files(tmp_path / "library", {"unused": ""}))
    project = started(tmp_path, {".gitattributes": "*.bat eol=crlf\n", "a.bat": "a\r\n", "far/b.py": ""})
    git(project, "-c", "protocol.file.allow=always", "submodule", "-q", "add", library, "lib")
    git(commit(project, {}), "update-index", "--skip-worktree", "far/b.py")
    (project / "far/b.py").unlink()
    run, workspace = taken(write_files(project, {"pages.py": MENDED}), base="HEAD")
    assert workspace.changed(BASE, run.snapshot) == ("pages.py",)
    assert workspace.text(BASE, "lib/pages.py") == PAGES


@pytest.mark.parametrize("mark", ["--skip-worktree", "--assume-unchanged"])
def test_an_edit_that_git_overlooks_is_no_part_of_a_commit(taken, tmp_path, mark):
    project = commit(started(tmp_path, {"conf.py": "X = 1\n"}), {"pages.py": MENDED})
    git(project, "update-index", mark, "conf.py")
    run, workspace = taken(write_files(project, {"conf.py": "X = 999\n"}), "HEAD~1..HEAD")
    assert workspace.text(BASE, "conf.py") == workspace.text(run.snapshot, "conf.py") == "X = 1\n"


def test_a_task_file_reviews_a_folder_of_the_repository(client, script, tmp_path):
    project = commit(started(tmp_path, {"app/a.py": ""}), {"app/a.py": "a = 1\n", "pages.py": MENDED})
    task = "kind: review\ngoal: Set a.\nrepo: project/app\nbase: main\nhead: feature\n"
    [name] = client.submit(write_files(tmp_path, {"t.yaml": task}) / "t.yaml", replay=script(critic=["-"]))
    run = client.load(name)
    assert (client.workspace(run).changed(BASE, run.snapshot), run.base.path) == (("a.py",), f"{project}/app")
    assert [each.text for each in run.requirements] == ["Set a."]
    with pytest.raises(InputError, match="base: is read only by a review"):
        client.submit(write_files(tmp_path, {"t.yaml": "goal: a\nverify: b\nbase: main\n"}) / "t.yaml")


MERGING = "git switch -q main; echo x >pages.py; git commit -qam x; ! git merge feature"
SHALLOW = (
    "git clone -q --depth 1 --no-single-branch file://$PWD ../shallow; rm -rf .git; mv ../shallow/.git ."
)


@pytest.mark.parametrize(
    ("before", "words", "remedy"),
    [
        ("rm -rf .git", "", "not in a git repository. Go to your project's folder"),
        ("", "--base mian", "no base 'mian'"),
        ("", "--base=--all", "`git branch --all` lists"),
        ("git branch -m main other", "", "Name the base with --base"),
        (SHALLOW, "--base origin/main", "git fetch --unshallow"),
        ("git switch -q main", "", "nothing to review: your working tree adds nothing to main. Name another"),
        (MERGING, "", "git merge --abort"),
        ("", "main..feature --base main", "names its own base"),
        ("git rm -q test_pages.py; git commit -qm x; touch a", "--base HEAD", "Name one with --verify"),
        ("", "--output review.pdf", "must end in one of"),
        ("", "--require=", "--require is empty"),
        ("", "--fix", "No model is set"),
    ],
)
def test_bad_input_gets_its_remedy(client, tmp_path, monkeypatch, before, words, remedy):
    monkeypatch.chdir(project := broken(tmp_path))
    git(project, "config", "user.name", "t")
    git(project, "config", "user.email", "t@localhost")
    subprocess.run(["sh", "-ec", before], check=True, capture_output=True)
    assert remedy in here("review", "--no-model", *words.split(), code=2).stderr
    assert client.runs() == []


def test_someone_with_no_model_is_told_of_the_review_that_needs_none(client, tmp_path):
    assert "engine review --no-model" in here("review", "--repo", broken(tmp_path), code=2).stderr
