"""A web page as a reader sees it. Lexbor parses it as a browser would, and markdownify writes the text."""

import re
import warnings
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urldefrag, urljoin
from xml.etree.ElementTree import Element

from engine.research.extract import equations, marks

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

_NOT_CONTENT = "title, script, style, template, noscript, nav, [role=navigation], .headerlink, .katex-html"
"""KaTeX writes each equation twice, and its MathML is the one that is read."""
_SHOWN_LATER = "[hidden=until-found i], [role=tabpanel], .tab-pane, [id^='S:'], table:has([id^='S:'])"
"""Hidden elements that a reader can still see: by searching the page, in a tab, or once React has run."""
_NO_DISPLAY = re.compile(r"(?<![\w-])display\s*:\s*none", re.IGNORECASE)
_EMBEDDED = {
    "iframe": "embedded page",
    "embed": "embedded object",
    "object": "embedded object",
    "canvas": "drawing",
    "video": "video",
    "audio": "sound",
}
_MOST_LINKS = 100
_DEEPEST = 150
"""Deeper elements are flattened, as browsers do, because markdownify recurses once for each level."""


def read(markup: str, size: int, url: str | None = None) -> tuple[str, str]:
    """The title, and the text."""
    from selectolax.lexbor import LexborHTMLParser

    from engine.research.extract.markdown import Converter

    # XHTML may close any element in its opening tag. As HTML, these would swallow the rest of the page.
    tree = LexborHTMLParser(re.sub(r"<(script|title|style|iframe|textarea)\b[^<>]*/>", "", markup))
    title = found.text() if (found := tree.css_first("title")) else ""
    for node in tree.css("script[type^='math/tex']"):
        node.replace_with(node.text())
    for node in tree.css("svg > title"):
        if node.parent:
            node.parent.attrs["title"] = node.text()
    _drop_unseen(tree)
    _flatten(tree)
    for node in reversed(tree.css(f"sup, sub, math, img, svg, input, select, {', '.join(_EMBEDDED)}")):
        node.replace_with(_as_text(node))
    with warnings.catch_warnings(action="ignore"):
        text = Converter(size).convert(tree.html or "")
    text = re.sub(r"\n\s*\n", "\n\n", text).strip()
    listed = _links(tree, url) if url and text else ""
    return title, f"{text}\n\n## Links\n\n{listed}" if listed else text


def _drop_unseen(tree: "LexborHTMLParser") -> None:
    later = {node.mem_id for node in tree.css(_SHOWN_LATER)}
    for node in reversed(tree.css("body [hidden], body [style]")):
        hidden = "hidden" in node.attributes or _NO_DISPLAY.search(node.attributes["style"] or "")
        if hidden and node.mem_id not in later:
            node.decompose(recursive=False)
    for node in reversed(tree.css(_NOT_CONTENT)):
        node.decompose(recursive=False)


def _as_text(node: "LexborNode") -> str:
    """What stands for an element whose own text would be missing or misleading."""
    attributes = node.attributes
    match node.tag:
        case "sup":
            return marks.raised(node.text())
        case "sub":
            return marks.lowered(node.text(), before=node.prev.text() if node.prev else "")
        case "math":
            return attributes.get("alttext") or equations.from_mathml(_as_element(node))
        case "img" | "svg":
            return _picture(node)
        case "input":
            return _input(attributes)
        case "select":
            chosen = node.css("option[selected]") or node.css("option")[:1]
            return ", ".join(option.text() for option in chosen)
    return marks.gap(_EMBEDDED[str(node.tag)])


def _picture(node: "LexborNode") -> str:
    attributes = node.attributes
    drawn = " ".join(words.text() for words in node.css("text"))
    description = attributes.get("alt") or attributes.get("aria-label") or attributes.get("title") or drawn
    # An empty `alt` is how a page says that a picture is only decoration.
    is_decoration = "alt" in attributes or attributes.get("aria-hidden") == "true"
    return "" if is_decoration and not description else marks.picture(description)


def _input(attributes: dict[str, str | None]) -> str:
    match (attributes.get("type") or "").lower():
        case "checkbox" | "radio":
            return "☒" if "checked" in attributes else "☐"
        case "hidden" | "password":
            return ""
    return attributes.get("value") or ""


def _as_element(node: "LexborNode") -> Element:
    element = Element(str(node.tag), {name: value or "" for name, value in node.attributes.items()})
    element.text = node.text(deep=False, strip=node.tag != "mtext")
    element.extend(map(_as_element, node.iter()))
    return element


def _flatten(tree: "LexborHTMLParser") -> None:
    level = [tree.root] if tree.root else []
    for _ in range(_DEEPEST):
        level = [child for node in level for child in node.iter()]
    for node in level:
        node.replace_with(node.text(separator=" "))


def _links(tree: "LexborHTMLParser", url: str) -> str:
    links: dict[str, str] = {}
    for anchor in tree.css("a[href]"):
        with suppress(ValueError):
            target = urldefrag(urljoin(url, anchor.attributes["href"] or "")).url
            if target.startswith(("http://", "https://")) and target != url:
                links.setdefault(target, " ".join(anchor.text().split())[:80])
    return "\n".join(f"- {label}: {target}" for target, label in list(links.items())[:_MOST_LINKS])
