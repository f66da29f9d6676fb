"""Fixtures that several folders of tests share."""

import json
from functools import partial
from io import BytesIO, TextIOWrapper
from types import SimpleNamespace

import pytest

from engine.hook import judge
from tests.support import replies
from tests.support.bench import write_files
from tests.support.calc import calc_bench
from tests.support.cards import CARD, FILES
from tests.support.cli import here
from tests.support.research import Lab


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The working directory: a small project with a card, and a home directory beside it."""
    folder = write_files(tmp_path / "project", FILES | {".probe/plan.md": CARD})
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def probe(project, tmp_path):
    """`engine probe` in this process. By default the critic sees nothing wrong."""

    def probe(card=".probe/plan.md", critic=None, verifier=(), **options):
        critic = [replies.ledger()] if critic is None else critic
        script = [("planner", "unused"), *(("critic", each) for each in critic)]
        script += [("verifier", replies.verdict(word)) for word in verifier]
        path = tmp_path / "replies.jsonl"
        path.write_text("".join(json.dumps({"role": role, "reply": reply}) for role, reply in script))
        options = {"format": "json", "replay": path, **options}
        words = ["--write"] * options.pop("write", False) + [card] * bool(card)
        words += [f"--require={text}" for text in options.pop("require", ())]
        done = here("probe", *words, *(f"--{name}={value}" for name, value in options.items()), code=None)
        data = json.loads(done.stdout) if options["format"] == "json" and done.stdout else {}
        findings = (data.get("probe_ledger") or {}).get("findings", [])
        return SimpleNamespace(code=done.code, out=done.stdout, err=done.stderr, findings=findings, **data)

    return probe


@pytest.fixture
def ask(project, monkeypatch, capsys):
    """The hook's reason for denying a call, or "" if it lets the call through."""

    def ask(tool, host="claude", cwd=project, raw=None, **given):
        call = json.dumps({"cwd": str(cwd), "tool_name": tool, "tool_input": given}).encode()
        monkeypatch.setattr("sys.stdin", TextIOWrapper(BytesIO(call if raw is None else raw)))
        code, printed = judge.main(host), capsys.readouterr()
        assert (code, printed.out) == (2 if printed.err else 0, "")
        return printed.err

    return ask


@pytest.fixture
def calc(tmp_path):
    """Makes a run on the small project. Unless told otherwise, its models plan, mend and pass it."""
    return partial(calc_bench, tmp_path)


@pytest.fixture
def lab(tmp_path):
    return Lab(tmp_path)
