"""HTML, for the dashboard and for a report. Templates escape all that they are given."""

import base64
import hashlib
import re
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from engine.core.probe.ledger import Status
from engine.present import diagram, plans, proof, review, story, words
from engine.present.dossier import NO_FILES, Dossier
from engine.present.kinds import VIEWS
from engine.present.text import STATUS_TONES, plain

_FOLDER = Path(__file__).with_name("templates")


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def message(title: str, text: str, *, kept: str | None = None, back: str | None = None) -> str:
    """`kept` is what the user typed into a form that was refused."""
    return render("message.html", title=title, message=text, kept=kept, back=back)


def report(dossier: Dossier) -> str:
    """One file, which runs no script and loads nothing."""
    return render("run.html", dossier=dossier, served=False)


@cache
def policy() -> str:
    """The Content Security Policy that allows our style sheet, and nothing else."""
    digest = base64.b64encode(hashlib.sha256(_style().encode()).digest()).decode()
    return f"default-src 'none'; style-src 'sha256-{digest}'; img-src data:; base-uri 'none'"


@cache
def _style() -> str:
    return (_FOLDER / "style.css").read_text(encoding="utf-8")


def _prose(markdown: str) -> Markup:
    """A model's Markdown keeps its shape. Its HTML stays text, and it has no images and no links."""
    from markdown_it import MarkdownIt

    reader = MarkdownIt("js-default").disable(["image", "link", "autolink", "reference"])
    return Markup(reader.render(plain(markdown)))


def _ticks(text: str) -> Markup:
    """People and models put code between backticks. Nothing else in their words has a meaning."""
    parts = enumerate(re.split(r"`([^`\n]+)`", plain(text)))
    return Markup().join(
        Markup("<code>{}</code>").format(part) if index % 2 else part for index, part in parts
    )


def _shown(value: Any) -> Any:
    return plain(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(prose=_prose, ticks=_ticks)
    environment.globals.update(
        NO_FILES=NO_FILES,
        Status=Status,
        layout=diagram,
        plans=plans,
        policy=policy(),
        proof=proof,
        reviews=review,
        served=True,
        story=story,
        style=Markup(_style()),
        tones=STATUS_TONES,
        version=None,
        views=VIEWS,
        words=words,
    )
    return environment
