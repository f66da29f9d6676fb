"""What the manual names is there in the product."""

import inspect
import re

import pytest
import typer

import engine
from engine.cli.app import app
from scripts.derived.mermaid import with_diagrams
from tests.manual.pages import PAGES, blocks


def test_the_api_page_lists_every_public_name_and_parameter():
    page = PAGES["api.md"].read_text()
    assert all(f"`{name}" in page for name in (*engine.__all__, *engine.RunView.model_fields))
    for name, parameters in re.findall(
        r"^\| `(\w+)\((.*)\)` \|", page.partition("## Client")[2], re.MULTILINE
    ):
        listed = [
            parameter.strip("*").partition("=")[0] for parameter in filter(None, parameters.split(", "))
        ]
        assert ["self", *listed] == list(inspect.signature(getattr(engine.Client, name)).parameters)


def test_the_diagrams_are_those_of_the_tables():
    page = PAGES["concepts.md"].read_text()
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
