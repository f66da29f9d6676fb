"""Checking a report's Markdown: each citation must name a finding, and nothing may load or run in it."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token

_GROUP = re.compile(r"[\[【]\s*(E\d+(?:\s*[,;，、]\s*E\d+)*)\s*[\]】]")
_CITATION = re.compile(r"\[(E\d+)\]")
_STRAY = re.compile(r"\[\^\w+\]|(?<![A-Za-z0-9_\]])\[(?:\d{1,3}|[EF]\d+[^\]\d][^\]]*|F\d+)\]")
_END = "\n\n# end"
_SENTENCE_END = re.compile(r"(?:[.!?]\W{0,2}?(?: ?\[E\d+\])*(?= [^a-z\[]|$)|[。！？][”」]?(?: ?\[E\d+\])*)")


class Sentence(NamedTuple):
    """It runs up to the next sentence with a citation, which may also cover the sentences before it."""

    text: str
    cited: tuple[str, ...]
    block: str
    """Its paragraph, list item or row."""
    under: str
    """The heading, and the words that lead into its list or head its table."""


def tidy(text: str) -> str:
    """`[E1, E2]` and its Chinese spelling become `[E1][E2]`."""
    return _GROUP.sub(
        lambda group: "".join(f"[{name}]" for name in re.findall(r"E\d+", group[1])), text
    ).strip()


def without(text: str) -> str:
    return re.sub(rf" ?{_CITATION.pattern}", "", text)


def cited(text: str) -> list[str]:
    """The findings that the text cites outside of code."""
    prose = (token.content for token in _tokens(text) if token.type == "text")
    return list(dict.fromkeys(name for words in prose for name in _CITATION.findall(words)))


def sentences(text: str) -> Iterator[Sentence]:
    """All of the prose, without its markup."""
    for block, under in _blocks(text):
        start = 0
        for end in (*(found.end() for found in _SENTENCE_END.finditer(block)), len(block)):
            words = block[start:end].strip()
            inside = words.count('"') % 2 or words.count("`") % 2 or words.count("“") > words.count("”")
            if words and (end == len(block) or (cited_in(words) and not inside and " | " not in block)):
                yield Sentence(words, cited_in(words), block, under)
                start = end


def cited_in(prose: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_CITATION.findall(re.sub("`[^`]*`", "", prose))))


def _blocks(text: str) -> Iterator[tuple[str, str]]:
    heading, lead = "", ""
    row: list[str] = []
    for opener, token in pairwise(_parser().parse(text)):
        if token.type == "tr_close":
            yield (joined := " | ".join(row)), f"{heading} {lead}".strip()
            lead, row = joined if opener.type == "th_close" else lead, []
        elif token.type == "inline":
            words = "".join(map(_words, token.children or ()))
            if opener.type in ("th_open", "td_open"):
                row.append(words)
                continue
            if opener.type == "heading_open":
                words = re.sub(r"^\d{1,2}(\.\d{1,2})*\.? ", "", words)  # Its number is no figure.
            yield words, f"{heading} {lead * bool(opener.level)}".strip()
            if opener.type == "heading_open":
                heading, lead = f"{words}:", ""
            elif not opener.level:
                lead = words


def _words(token: Token) -> str:
    if token.type == "code_inline":
        return f"`{token.content}`"
    return " " if token.type.endswith("break") else token.content


def flaws(text: str, citable: Collection[str], urls: Collection[str]) -> Iterator[str]:
    """What the writer has to mend."""
    for name in cited(text):
        if name not in citable:
            yield f"[{name}] is not a finding that may be cited here."
    links = {_parser().normalizeLink(url) for url in urls}
    definitions: dict[str, object] = {}
    if _parser().parse(text + _END, definitions)[-1].type != "heading_close":
        yield "A code fence or an HTML block is never closed."
    if definitions.get("references"):
        yield "Do not define links or list references: the engine adds the list."
    for token in _tokens(text):
        if token.type in ("html_block", "html_inline"):
            yield f"Put {token.content.strip()[:40]} in backticks: a report has no HTML."
        elif token.type == "image":
            yield "A report has no images."
        elif token.type == "link_open" and token.attrGet("href") not in links:
            yield f"The link to {token.attrGet('href')} is to no source. Cite a finding, or use backticks."
        elif token.type == "text" and (stray := _STRAY.search(token.content)):
            yield f"{stray[0]} cites nothing. Cite by id alone, as in [E1][E2], and put code in backticks."


def _parser() -> MarkdownIt:
    return MarkdownIt("commonmark").enable("table")


def _tokens(text: str) -> Iterator[Token]:
    for token in _parser().parse(text):
        yield token
        yield from token.children or ()
