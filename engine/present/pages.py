"""HTML, for the dashboard and for a report. Templates escape all that they are given."""

import base64
import hashlib
import re
from collections.abc import Container, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from engine.core.probe.ledger import Status
from engine.present import (
    advice,
    approval,
    choices,
    diagram,
    plans,
    proof,
    related,
    reuse,
    review,
    review_diff,
    story,
    words,
)
from engine.present.faults import behaviour, in_full
from engine.present.kinds import VIEWS
from engine.present.places import local_places, without
from engine.present.run_info import NO_FILES, RunInfo
from engine.present.text import STATUS_TONES, plain
from engine.review import reproductions
from engine.review.fixing import can_be_mended

_FOLDER = Path(__file__).with_name("templates")
_DIFF = re.compile(r'(<table class="code diff">.*?</table>)', re.DOTALL)
"""It stays exact, since a path in it is part of the user's code."""


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


def page_of(info: RunInfo) -> str:
    return "review.html" if info.review else "run.html"


def message(title: str, text: str, *, kept: str | None = None, back: str | None = None) -> str:
    """`kept` is what the user typed into a form that was refused."""
    return render("message.html", title=title, message=text, kept=kept, back=back)


def report(info: RunInfo) -> str:
    """One file, which runs no script, loads nothing, and does not tell where this machine keeps things."""
    places = {str(escape(folder)): name for folder, name in local_places(info).items()}
    parts = enumerate(_DIFF.split(render(page_of(info), info=info, served=False)))
    return "".join(part if index % 2 else without(places, part) for index, part in parts)


@cache
def policy() -> str:
    """The Content Security Policy that allows our style sheet, and nothing else."""
    digest = base64.b64encode(hashlib.sha256(_style().encode()).digest()).decode()
    return f"default-src 'none'; style-src 'sha256-{digest}'; img-src data:; base-uri 'none'"


@cache
def _style() -> str:
    return (_FOLDER / "style.css").read_text(encoding="utf-8")


def _prose(markdown: str, citable: Container[str]) -> Markup:
    """A model's Markdown keeps its shape. Its HTML stays text, and only its citations become links."""
    from markdown_it import MarkdownIt

    def link(cited: re.Match[str]) -> str:
        return f'<a class="citation" href="#{cited[1]}">{cited[0]}</a>' if cited[1] in citable else cited[0]

    def text(_: object, tokens: Sequence[Any], index: int, *__: object) -> str:
        return re.sub(r"\[(E\d+)\]", link, str(escape(tokens[index].content)))

    reader = MarkdownIt("js-default").disable(["image", "link", "autolink", "reference"])
    reader.add_render_rule("text", text)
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
    environment.filters.update(prose=_prose, ticks=_ticks, in_full=in_full)
    environment.globals.update(
        NO_FILES=NO_FILES,
        Status=Status,
        advice=advice,
        behaviour=behaviour,
        can_be_mended=can_be_mended,
        layout=diagram,
        plans=plans,
        policy=policy(),
        proof=proof,
        proposal=lambda run: (*approval.rows(run), *choices.rows(run)),
        related=related,
        reproductions=reproductions,
        review_diff=review_diff,
        reviews=review,
        reuse=reuse,
        served=True,
        story=story,
        style=Markup(_style()),
        tones=STATUS_TONES,
        version=None,
        views=VIEWS,
        words=words,
    )
    return environment
