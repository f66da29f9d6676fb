"""A paragraph is a list of runs: stretches of text in one style. Some styles change what the text says."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from engine.research.extract import marks

# The letters of the Symbol font, from the codes 0x20 and 0xA0 on.
_SYMBOL_LOW = (
    " !∀#∃%&∋()∗+,−./0123456789:;<=>?≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼"
)
_SYMBOL_HIGH = "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓◊⟨®©™∑"
_SYMBOL_FONTS = {
    "symbol": {
        **dict(enumerate(_SYMBOL_LOW, 0x20)),
        **dict(enumerate(_SYMBOL_HIGH, 0xA0)),
        0xF1: "⟩",
        0xF2: "∫",
    },
    "wingdings": dict(
        zip(b" JKLno\xa7\xa8\xdf\xe0\xe1\xe2\xe8\xfb\xfc\xfd\xfe", " ☺😐☹■□▪☐←→↑↓➔✗✓☒☑", strict=True)
    ),
    "wingdings 2": dict(zip(b" OPQRST\xa3", " ✗✓☒☑☒☒☐", strict=True)),
    "wingdings 3": {0x20: " "},
    "webdings": dict(zip(b" ar", " ✓✗", strict=True)),
}
_PRIVATE = re.compile(r"[\ue000-\uf8ff]")
"""These characters mean nothing without their font."""
_PRIVATE_OR_LATIN = re.compile(r"[\ue000-\uf8ff!-~\xa1-\xff]")


class TextRun(NamedTuple):
    text: str
    position: str | None = None
    """Either "superscript" or "subscript", if the text is raised or lowered."""
    is_struck: bool = False


def joined(runs: Iterable[TextRun]) -> str:
    line = ""
    # Editors split a word into runs at will, so those of one style are put together first.
    for (position, is_struck), alike in groupby((run for run in runs if run.text), key=lambda run: run[1:]):
        text = "".join(run.text for run in alike)
        if position == "superscript":
            text = marks.raised(text)
        elif position == "subscript":
            text = marks.lowered(text, before=line)
        line += text.replace(text.strip(), f"~~{text.strip()}~~") if is_struck and text.strip() else text
    return line


def in_font(text: str, font: str | None, symbol_font: str | None = None) -> str:
    """What the text shows. In the Symbol font, for example, an "m" shows as "μ".

    A slide may name a `symbol_font` for the characters that are private to a font.
    """
    if (font or "").lower() in _SYMBOL_FONTS:
        return _PRIVATE_OR_LATIN.sub(lambda found: _letter(found[0], font), text)
    return _PRIVATE.sub(lambda found: _letter(found[0], symbol_font), text)


def _letter(character: str, font: str | None) -> str:
    """A symbol font has each of its letters twice: at a code below 0x100, and at 0xF000 more than that."""
    return _SYMBOL_FONTS.get((font or "").lower(), {}).get(ord(character) % 0xF000, marks.gap("symbol"))
