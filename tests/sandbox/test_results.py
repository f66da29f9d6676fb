import shutil
import venv
from pathlib import Path

import pytest

from engine.core.code.results import NO_REPORT
from engine.core.snapshot import BASE
from engine.core.task import Access
from tests.reports.outcomes import outcomes
from tests.workspace.bench import PYTHON, put, run, write

CASE = """import os, time, unittest
class Case(unittest.TestCase):
    def test_a(self): {}
    def test_b(self): pass
"""
UNITTEST = f"{PYTHON} -m unittest"
XML = '<testsuite><testcase classname="c" name="a"/></testsuite>'


def test_each_command_has_its_own_report(anywhere, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "made-up-12345")
    workspace = anywhere.open({"test_a.py": CASE.format("pass")}, access=Access(env=("API_TOKEN",)))
    head = workspace.edit(BASE, [write("test_a.py", CASE.format("self.fail(os.environ['API_TOKEN'])"))])
    name = "test_a.py::Case::test_a"
    (result, report), (_, none) = workspace.test(head, [UNITTEST, "true"], seconds=30, only=[name])
    assert outcomes(report) == {name: "failed"}
    assert report.tests[name].message == "AssertionError: [secret]"
    assert (result.after, none) == (head, None)


def test_a_report_is_fresh_or_a_flaw_and_never_in_a_snapshot(anywhere):
    files = {".gitignore": "build/", "build/lent.xml": XML, "kept.xml": XML, "given": XML}
    workspace = anywhere.open(files, results=("**/*.xml",))
    ran = workspace.test(
        BASE, ["true", "cp given new.xml; cat given >kept.xml; touch work", "true"], seconds=30
    )
    assert [report.flaw for _, report in ran] == [NO_REPORT, None, NO_REPORT]
    assert outcomes(ran[1][1]) == {"c::a": "passed"}
    assert workspace.changed(BASE, ran[2][0].after) == ("work",)


def test_running_out_of_time_is_a_flaw(bench):
    workspace = bench.open({"given": XML}, results=("*.xml",))
    ((_, report),) = workspace.test(BASE, ["cp given a.xml; sleep 30"], seconds=0.3)
    assert "out of time" in report.flaw


def test_a_link_out_of_the_project_works_or_is_named(anywhere):
    put(anywhere.user, {"shared/a": "shared"})
    workspace = anywhere.open({"shared": Path("../shared"), "broken": Path("../nothing")})
    if anywhere.sandbox != "none":
        assert not run(workspace, "cat shared/a").passed
        assert workspace.hidden_links() == {"shared": str(anywhere.user / "shared")}
        workspace = anywhere.open(access=Access(paths=tuple(workspace.hidden_links().values())))
    result = run(workspace, "cat shared/a")
    assert (result.output, result.after, workspace.hidden_links()) == ("shared", BASE, {})


@pytest.mark.runners
@pytest.mark.parametrize("subfolder", ["", "app"])
def test_uv_runs_the_changed_code_of_a_workspace_with_no_network(anywhere, subfolder):
    if not shutil.which("uv"):
        pytest.skip("uv is not on PATH")
    project = '[project]\nname = "{}"\nversion = "1"\n'
    anywhere.commit(
        {
            "pyproject.toml": project.format("top") + '[tool.uv.workspace]\nmembers = ["app"]',
            "uv.lock": "",
            ".gitignore": ".venv",
            "app/pyproject.toml": project.format("app") + 'dependencies = ["pytest"]',
            "app/src/sums.py": "ONE = 0",
            "app/test_a.py": CASE.format("import sums; assert sums.ONE == 1"),
        }
    )
    venv.create(anywhere.repo / ".venv", symlinks=True)
    put(next(anywhere.repo.glob(".venv/lib/*/site-packages")), {"app.pth": str(anywhere.repo / "app/src")})
    workspace = anywhere.open(base=anywhere.capture(anywhere.repo / subfolder))
    app = "" if subfolder else "app/"
    head = workspace.edit(BASE, [write(f"{app}src/sums.py", "ONE = 1")])
    ((result, report),) = workspace.test(head, [f"uv run python -m unittest {app}test_a.py"], seconds=60)
    assert result.passed and result.after == head
    assert set(outcomes(report).values()) == {"passed"}
