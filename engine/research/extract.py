"""From the bytes of a file or a page to its text."""

import re
import unicodedata
import warnings
from contextlib import suppress
from typing import Literal, NamedTuple
from urllib.parse import urldefrag, urljoin

from engine.files.text import plain_text

Format = Literal["text", "html", "pdf"]

PAGE_END = "\f"

_NOT_CONTENT = (
    "title, script, style, template, noscript, svg, nav, iframe, [role=navigation], [hidden], .headerlink, "
    "[style*='display:none'], [style*='display: none']"
)
_INLINE = ["a", "img", "b", "strong", "i", "em"]
_MOST_LINKS = 100


class Unreadable(Exception):
    """Why a source gave no text, in words for the report."""


class Extracted(NamedTuple):
    title: str
    text: str


def extract(data: bytes, form: Format, *, charset: str | None = None, url: str | None = None) -> Extracted:
    """A page that has a `url` ends with a list of its links, so that they can be followed."""
    if form == "pdf" or data.startswith(b"%PDF-"):
        title, text = "", _pdf(data)
    elif form == "html":
        title, text = _html(data, charset, url)
    else:
        title, text = "", _decoded(data, charset)
    if not text.strip():
        raise Unreadable("it has no text")
    # A model quotes letters as they are usually typed: accents composed, and no ligatures.
    text = re.sub("[\ufb00-\ufb06]", lambda joined: unicodedata.normalize("NFKC", joined[0]), text)
    text = unicodedata.normalize("NFC", text)
    return Extracted(" ".join((title or _title(text)).split())[:100], text.encode(errors="replace").decode())


def _title(text: str) -> str:
    found = re.search(r"^(?:#+|title:) +(.*\w.*)", text[:2000], re.I | re.M) or re.search(r"(\w.*)", text)
    return found[1] if found else ""


def _decoded(data: bytes, charset: str | None) -> str:
    # Servers often claim Latin-1 by default, and GB2312 is the usual label for its superset.
    charset = {"iso-8859-1": None, "gb2312": "gb18030", "gbk": "gb18030"}.get(
        (charset or "").lower(), charset
    )
    if charset and not charset.lower().startswith("utf"):
        with suppress(LookupError, ValueError):
            data = data.decode(charset).encode()
    if (text := plain_text(data)) is None:
        raise Unreadable("it is not text, HTML or PDF, or its encoding cannot be recognised")
    return text.replace(PAGE_END, " ")


def _html(data: bytes, charset: str | None, url: str | None) -> tuple[str, str]:
    from bs4 import BeautifulSoup, ParserRejectedMarkup
    from bs4.dammit import EncodingDetector
    from markdownify import MarkdownConverter

    # A page that an editor has saved again keeps its old declaration, so valid UTF-8 wins over that.
    if not charset and "\ufffd" in data.decode(errors="replace"):
        charset = EncodingDetector.find_declared_encoding(data, is_html=True)
    try:
        with warnings.catch_warnings(action="ignore"):
            soup = BeautifulSoup(_decoded(data, charset), "html.parser")
        title = soup.title.get_text() if soup.title else ""
        for tag in soup.select(_NOT_CONTENT):
            tag.extract()
        converter = MarkdownConverter(
            heading_style="atx", strip=_INLINE, escape_asterisks=False, escape_underscores=False
        )
        text = re.sub(r"\n\s*\n", "\n\n", converter.convert_soup(soup)).strip()
    except (RecursionError, ParserRejectedMarkup):
        raise Unreadable("its HTML cannot be parsed") from None
    links: dict[str, str] = {}
    for anchor in soup.select("a[href]") if url and text else ():
        with suppress(ValueError):
            target = urldefrag(urljoin(url or "", str(anchor["href"]))).url
            if target.startswith(("http://", "https://")) and target != url:
                links.setdefault(target, " ".join(anchor.get_text().split())[:80])
    listed = "\n".join(f"- {label}: {target}" for target, label in list(links.items())[:_MOST_LINKS])
    return title, f"{text}\n\n## Links\n\n{listed}" if listed else text


def _pdf(data: bytes) -> str:
    import pypdfium2  # type: ignore[import-untyped]

    try:
        with pypdfium2.PdfDocument(data) as document:
            pages = [page.get_textpage().get_text_bounded() for page in document]
    except pypdfium2.PdfiumError as error:
        locked = "password" in str(error).lower()
        raise Unreadable("the PDF needs a password" if locked else "the PDF is damaged") from None
    if not "".join(pages).strip():
        raise Unreadable("the PDF has no text layer; a scan needs OCR first")
    # PDFium marks a hyphen that only breaks a line.
    cleaned = (re.sub("[\x00\x02\ufffe\r\f]", "", page) for page in pages)
    return "".join(f"{page}\n{PAGE_END}\n" for page in cleaned)
