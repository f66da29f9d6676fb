"""The manual says only what is true of the product."""

import inspect
import os
import re
import shutil
import subprocess
import sys

import pytest
import typer

import engine
from engine.cli.app import app
from engine.present.mermaid import with_diagrams
from tests.support.cli import ROOT, model_at, playing
from tests.support.model_server import ModelServer

PAGES = {str(path.relative_to(ROOT)): path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page].read_text(), re.DOTALL | re.MULTILINE)


def shell(script, cwd, **env):
    # `scripts/run` is `engine` after an install, which must not be repeated under running tests.
    script = script.replace("scripts/run", "engine")
    done = subprocess.run(
        ["sh", "-ec", script], cwd=cwd, env=os.environ | env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_readmes_first_commands():
    assert "+    last = page_count(total, size)" in shell(blocks("README.md", "sh")[0], ROOT)


def test_the_readmes_commands_for_a_repository_of_ones_own(example):
    folder = example("no-defect")
    script = re.sub(r"^(export|engine doctor).*", "", blocks("README.md", "sh")[2], flags=re.MULTILINE)
    replies = folder / "replies.jsonl"
    replies.write_text(replies.read_text().replace(', "R2"', "").replace("R2", "R1"))
    with ModelServer(playing(replies)) as server:
        shell(script, folder / "project", **model_at(server))
    assert "ordered[middle - 1]" in (folder / "project/stats.py").read_text()


def test_the_api_example(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "example.py").write_text(blocks("docs/api.md", "python")[0])
    assert "+++ b/stats.py" in shell(f"{sys.executable} example.py", tmp_path)


def test_the_api_page_lists_every_public_name_and_parameter():
    page = PAGES["docs/api.md"].read_text()
    assert all(f"`{name}" in page for name in (*engine.__all__, *engine.RunView.model_fields))
    for name, parameters in re.findall(
        r"^\| `(\w+)\((.*)\)` \|", page.partition("## Client")[2], re.MULTILINE
    ):
        listed = [
            parameter.strip("*").partition("=")[0] for parameter in filter(None, parameters.split(", "))
        ]
        assert ["self", *listed] == list(inspect.signature(getattr(engine.Client, name)).parameters)


def test_the_diagrams_are_those_of_the_tables():
    page = PAGES["docs/concepts.md"].read_text()
    assert page == with_diagrams(page), "run scripts/generate"
    assert "PROBE_DECISION --> PLAN_DRAFT: patch_plan" in page


@pytest.mark.parametrize("page", PAGES)
def test_every_command_flag_and_link_exists(page):
    text, root = PAGES[page].read_text(), typer.main.get_command(app)
    inline = re.findall(r"`(engine [^`]+)`", re.sub(r"^```.*?^```", "", text, flags=re.DOTALL | re.MULTILINE))
    typed = re.findall(r"^(?:\w+=\S+ )*(engine [^#|&\n]+)", "\n".join(blocks(page, "sh")), re.MULTILINE)
    for line in (*inline, *typed):
        command, words = root, line.split()[1:]
        while words and words[0] in getattr(command, "commands", ()):
            command = command.commands[words.pop(0)]
        assert command is not root or words[0].startswith("-"), line
        flags = {
            "--help",
            *(flag for option in command.params for flag in (*option.opts, *option.secondary_opts)),
        }
        assert set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(words))) <= flags, line
    for link in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (PAGES[page].parent / link).exists(), link
