"""The parity benchmark, on a project of one function."""

import json
import os
import subprocess

import pytest

from benchmarks.parity.__main__ import main
from benchmarks.parity.cases import read_projects
from tests.support import branches


def test_the_projects_are_as_many_and_as_varied_as_the_manual_says():
    projects = read_projects()
    covered = {each for project in projects for each in project.covers}
    assert len(projects) >= 16
    assert 2 * sum(project.is_application for project in projects) >= len(projects)
    assert 3 * sum(project.part == "held-out" for project in projects) >= len(projects)
    assert covered >= {
        "PostgreSQL",
        "Redis",
        "compile step",
        "C extension",
        "monorepo",
        "uv",
        "poetry",
        "pnpm",
        "Go",
    }


@pytest.mark.benchmarks
def test_a_project_is_measured_once(tmp_path, capsys):
    if subprocess.run(["unshare", "--net", *["--map-root-user"] * bool(os.geteuid()), "true"]).returncode:
        pytest.skip("This machine makes no network namespaces.")
    clone = branches.started(tmp_path)
    commits = [
        branches.git(branches.commit(clone, {"pages.py": text}), "rev-parse", "HEAD")
        for text in (branches.MENDED, branches.MENDED + "\n\nSIZE = 20\n")
    ]
    breaks = [{"kind": "code", "path": "pages.py", "search": "//", "replacement": each} for each in "*%"]
    project = {"repository": "a/project", "part": "tuning", "is_application": False, "covers": ["unittest"]}
    (tmp_path / "projects.yaml").write_text(json.dumps([project | {"commits": commits, "breaks": breaks}]))
    recipe = {"install": f"echo >> {tmp_path}/installs", "test": "python3 -m unittest"}
    (tmp_path / "recipes.yaml").write_text(json.dumps({"project": recipe}))
    arguments = [
        tmp_path,
        tmp_path / "recipes.yaml",
        tmp_path / "lab",
        "--manifest",
        tmp_path / "projects.yaml",
    ]
    for _ in range(2):
        assert main(list(map(str, arguments))) == 0
        assert "| a/project | unittest | 0 | 0 | 1 | 1 |" in capsys.readouterr().out
        assert (tmp_path / "installs").read_text().count(
            "\n"
        ) == 6  # Five sides, and the developer's checkout.
