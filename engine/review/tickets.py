"""A ticket, in Markdown or plain text, as requirements that each keep their meaning when read alone.

Each paragraph and each item of a list is a requirement. What gives it its sense stays with it: the headings
above it, the line that introduces its list, and the code, tables and quotations below it. So an item under
"Out of scope" becomes "Out of scope: ...", and is not taken for something to build.
"""

import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

_BELOW_ALL_HEADINGS = 7
# Word processors and trackers put other characters into a list than Markdown does.
_PASTED_MARKER = re.compile(r"^([ \t]*)(?:[•◦▪‣–·]|([-*+]|\d+[.)]))[^\S\n]", re.MULTILINE)
_MARKER = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+(?:\[[\sxX]\](?:\s+|$))?")
_BOLD_LINE = re.compile(r"(\*\*|__)((?:(?!\1).)+?)(?<![.!?])\1:?")
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_ENDS_A_SENTENCE = re.compile(r"[.!?。！？][)\"'”’*_]*$")
_COLONS = ":："
_POINTS_AHEAD = re.compile(r"\b(?:following|follows|these|below)\b", re.IGNORECASE)


class Block(NamedTuple):
    kind: Literal["paragraph", "list", "steps", "exhibit"]
    """`steps` is a numbered list. An `exhibit` is code, a table or a quotation."""
    text: str
    items: Sequence[str] = ()


@dataclass
class TicketSection:
    headings: Sequence[tuple[int, str]]
    """Its own and those above it, each with its level."""
    blocks: list[Block] = field(default_factory=list)


def requirements_in(ticket: str) -> list[str]:
    sections = _sections(textwrap.dedent(ticket))
    titles = {section.headings[0] for section in sections if section.headings}
    found = []
    for section, following in zip(sections, [*sections[1:], TicketSection(())], strict=True):
        headings = section.headings
        # The one title of a whole ticket is said once, and not again with each of its sections.
        is_under_title = len(titles) == 1 and len(headings) > 1 and headings[0][0] == 1
        context = " > ".join(text for _, text in (headings[1:] if is_under_title else headings))
        texts = [_after(context, text) for text in _statements(section.blocks)]
        # A heading with nothing below it may be all that was said. Above other headings, only a title is.
        has_subsections = len(following.headings) > len(headings)
        is_title = len(titles) == 1 and [level for level, _ in headings] == [1]
        if context and not texts and (is_title or not has_subsections):
            texts = [context]
        found += texts
    return found


def _sections(ticket: str) -> list[TicketSection]:
    lines = ticket.split("\n")
    as_markdown = _PASTED_MARKER.sub(lambda found: f"{found[1]}{found[2] or '-'} ", ticket)
    tree = SyntaxTreeNode(MarkdownIt().enable("table").parse(as_markdown))

    def source(node: SyntaxTreeNode) -> str:
        assert node.map
        return "\n".join(lines[node.map[0] : node.map[1]]).rstrip()

    def item(node: SyntaxTreeNode) -> str:
        text = _PASTED_MARKER.sub(lambda found: f"{found[1]}{found[2] or '-'} ", source(node), count=1)
        marker = _MARKER.match(text)
        return text[marker.end() :] if marker else ""

    sections = [TicketSection(())]
    for node in tree.children:
        text, blocks = source(node), sections[-1].blocks
        bold = _BOLD_LINE.fullmatch(text.strip()) if node.type == "paragraph" else None
        if node.type == "heading" or bold:
            level = _BELOW_ALL_HEADINGS if bold else int(node.tag[1:])
            heading = (bold[2] if bold else node.children[0].content).strip().rstrip(_COLONS)
            above = [each for each in sections[-1].headings if each[0] < level]
            sections.append(TicketSection([*above, (level, heading)]))
        elif node.type == "paragraph":
            blocks.append(Block("paragraph", text.strip()))
        elif node.type in ("bullet_list", "ordered_list"):
            items = list(filter(None, map(item, node.children)))
            blocks.append(Block("list" if node.type == "bullet_list" else "steps", text, items))
        elif node.type == "html_block":
            # A tracker's template leaves its instructions behind as comments.
            if visible := _COMMENT.sub("", text).strip():
                blocks.append(Block("exhibit", visible))
        elif node.type != "hr":
            blocks.append(Block("exhibit", text))
    return sections


def _statements(blocks: Sequence[Block]) -> Iterator[str]:
    pending, previous = "", None
    for block in blocks:
        introduced = previous is not None and previous.kind == "paragraph" and _introduces(previous.text)
        if block.kind == "exhibit" or (block.kind == "steps" and introduced) or _continues(previous, block):
            pending = f"{pending}\n\n{block.text}".strip("\n")
        elif block.kind == "paragraph":
            yield from filter(None, [pending])
            pending = block.text
        else:
            statements = [_after(pending, item) for item in block.items] if introduced else None
            *complete, pending = statements or (pending, *block.items)
            yield from filter(None, complete)
        previous = block
    yield from filter(None, [pending])


def _introduces(paragraph: str) -> bool:
    """Whether the list below it is a part of what it says."""
    return not _ENDS_A_SENTENCE.search(paragraph) or bool(_POINTS_AHEAD.search(paragraph))


def _continues(previous: Block | None, block: Block) -> bool:
    """Whether a paragraph finishes a sentence that a colon or a piece of code has broken off."""
    if previous is None or block.kind != "paragraph":
        return False
    if previous.kind == "exhibit":
        return block.text[0].islower()
    return previous.kind == "paragraph" and previous.text.rstrip("*_")[-1:] in _COLONS


def _after(context: str, text: str) -> str:
    if not context:
        return text
    joint = "\n" if text.startswith(("```", "~~~", "    ", "|", ">")) else " "
    ended = context.rstrip("*_")[-1:] in _COLONS or _ENDS_A_SENTENCE.search(context)
    return f"{context}{'' if ended else ':'}{joint}{text}"
