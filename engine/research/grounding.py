"""What can be checked with no model: a quote against its sentence, and a text against its evidence."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from engine.core.research.findings import ResearchFinding
from engine.research import figures
from engine.research.library import Library, Located

NEGATION = re.compile(
    r"(?i)\b(?:not(?! only)|no|never|cannot|neither|nor|without|nicht|keine?|pas)\b|n['’]t\b|[不没未无]|并非"
)

_CLAUSE_END = re.compile(r"[.!?;:,|)]\s|[。！？；：，]|\s[-*#]+\s|\b(?:but|and|however)\b")
_CODE = re.compile(r"`([^`]*)`")
_ADDRESS = re.compile(r"\w+://\S+|\[E\d+\]")
_QUOTATION = re.compile(
    r"“([^“”]+)”|„([^“”]+)[“”]|«([^»]+)»|「([^」]+)」|(?<![A-Za-z\d])\"([^\"]+)\"|(?<!\w)['‘]([^\W\d].*?)['’](?!\w)"
)
_OMISSION = re.compile(r"\[[^\]]*\]|…|\.\.\.")
_NAME_BEFORE = re.compile(r"(?:\b[A-Z][\w+#]*|\b(?:version|section|release|draft)s?|§)[ /-]?$")
_HAN = re.compile("[一-鿿]")


def left_out(found: Located) -> tuple[str, str]:
    """What the quote cuts off at each end and needs: a negation in its clause, or the rest of a word."""
    before, _, after = " ".join(found.context.split()).partition(found.quote)
    clause = _CLAUSE_END.split(before)[-1]
    lead = re.search(r"[A-Za-z\d]+$|\d[\d,.]*[,.]$" if found.quote[0].isdigit() else r"[A-Za-z]+$", before)
    rest = re.match(r"(?:[.,]?\d)+" if found.quote[-1].isdigit() else r"[A-Za-z]+(?:['’]t)?", after)
    start = lead[0] if lead and _is_ascii_word(found.quote[0]) else ""
    # A quote that opens with a capital may follow a heading, which no stop ends.
    negated = NEGATION.search(clause) and not (found.quote[0].isupper() and _opens_a_line(found))
    return clause.lstrip() if negated else start, rest[0] if rest and _is_ascii_word(found.quote[-1]) else ""


def _is_ascii_word(letter: str) -> bool:
    return letter.isascii() and letter.isalnum()


def _opens_a_line(found: Located) -> bool:
    words = r"\s+".join(map(re.escape, found.quote.split()))
    return bool(re.search(rf"(?m)^\W*{words}", found.context))


class Evidence:
    """A run's sources, and what its user `asked`."""

    def __init__(self, library: Library, asked: Iterable[str]) -> None:
        self._library = library
        self._asked = "\n".join(asked)
        self._settings: dict[ResearchFinding, tuple[str, str]] = {}

    def setting(self, finding: ResearchFinding) -> tuple[str, str]:
        """The headings above the quote, and the text around it."""
        if finding not in self._settings:
            source = self._library.named(finding.origin)
            found = self._library.locate(finding.quote, [source]) if source else None
            self._settings[finding] = (self._headings(found), found.context) if found else ("", finding.quote)
        return self._settings[finding]

    def objections(
        self, text: str, findings: Iterable[ResearchFinding], *, beside: str = "", given: str = ""
    ) -> Iterator[str]:
        """Each figure that neither the findings' quotes nor `given` has, and each quotation in no source."""
        findings = list(findings)
        parts = (part for each in findings for part in (*self.setting(each), each.place, self.opening(each)))
        prose = figures.plain(_prose(text))
        for figure in figures.unfounded(prose, " ; ".join((self._asked, given, *parts)), _prose(beside)):
            if not self._is_name(prose, figure) and not _counts_a_list(prose, figure):
                yield f"{figure.text} is not in the quoted evidence"
        masked = _CODE.sub(lambda code: re.sub("[\"'“”‘’]", " ", code[0]), text)
        for quotation in (next(filter(None, found.groups())) for found in _QUOTATION.finditer(masked)):
            if not self._is_quoted(quotation, given):
                yield f"“{quotation}” is in no source"

    def opening(self, finding: ResearchFinding) -> str:
        """A source tends to open with its version and its date."""
        source = self._library.named(finding.origin)
        return f"{source.title} ; {self._library.text(source).strip()[:300]}" if source else ""

    def _headings(self, found: Located) -> str:
        above = "\n".join(self._library.text(found.source).split("\n")[: found.line])
        path: dict[str, str] = {}
        for marks, words, underlined, rule in re.findall(r"(?m)^(#+) (.+)|^(\S.*)\n([=~^-])\4{2,}$", above):
            level = marks or "#" * ("=-~^".index(rule) + 1)
            path = {key: each for key, each in path.items() if key < level} | {level: words or underlined}
        return " > ".join(path.values())

    def _is_name(self, text: str, figure: figures.Figure) -> bool:
        """As in "RFC 9110" or "5.3.3". It names the subject, so it may stand anywhere in the sources."""
        name = _NAME_BEFORE.search(text[: figure.start])
        number = re.escape(figure.text.lstrip("vV"))
        if name and name.start():
            number = rf"{re.escape(name[0].rstrip(' /-'))}\W{{0,3}}v?{number}"
        elif not any(isinstance(each, str) for each in figure.readings):
            return False
        return any(re.search(rf"(?i)(?<![\d.]){number}(?!,?\d)", each) for each in self._texts)

    def _is_quoted(self, quotation: str, given: str) -> bool:
        if _HAN.search(quotation) and not any(map(_HAN.search, self._texts)):
            return True  # A translation, which only a model can judge.
        texts = (_letters(given), *self._letters)
        return any(all(_letters(part) in text for part in _OMISSION.split(quotation)) for text in texts)

    @cached_property
    def _texts(self) -> list[str]:
        sources = self._library.sources
        return [self._asked, *(f"{each.name} {each.title} {self._library.text(each)}" for each in sources)]

    @cached_property
    def _letters(self) -> list[str]:
        # A reader sees a link's words, and not its address.
        return [_letters(text + re.sub(r"(?<=\])\(\S+\)", "", text)) for text in self._texts]


def _prose(text: str) -> str:
    """Code is left to the verifier, unless it is just a number."""
    return _ADDRESS.sub(
        " ", _CODE.sub(lambda code: code[1] if re.fullmatch(r"[\d.,]+", code[1]) else " _ ", text)
    )


def _counts_a_list(text: str, figure: figures.Figure) -> bool:
    """As in "3 modes: a, b and c"."""
    listed = re.match(r"[^.:(]*[:(](.+)", text[figure.start + len(figure.text) :])
    items = re.split(r",? and |,? or |[,;、和]", re.split(r"\)|\. ", listed[1])[0]) if listed else []
    return len(items) > 1 and len(items) in figure.numbers


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", figures.plain(text).casefold())
