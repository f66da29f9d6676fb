"""Plain text, and what every format's reader shares."""

import json
import re
from collections.abc import Iterable

PAGE_END = "\f"

_LOOSE_LABELS = ("utf-8", "us-ascii", "iso-8859-1", "gb2312", "gbk")
"""Servers name these encodings by default, or when they mean a superset of one."""
_NOT_TEXT = "the engine cannot read its format; if it is text, save it as UTF-8"


class Unreadable(Exception):
    """Why a source gave no text, in words for the report."""


def too_large(size: int, what: str = "it is") -> Unreadable:
    return Unreadable(f"{what} over budget.source_megabytes ({size / 2**20:.4g})")


def decoded(data: bytes, charset: str | None) -> str:
    """The text, with `\\n` for every line end. `charset` is the encoding that a server named."""
    import chardet

    if not charset or charset.lower() in _LOOSE_LABELS:
        charset = chardet.detect(
            data, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True, max_bytes=len(data) + 1
        )["encoding"]
    try:
        # chardet names no encoding for what looks binary, such as text that starts with "BM" or "MZ".
        text = data.decode(charset or "utf-8")
    except LookupError:
        raise Unreadable(f"its server names an unknown encoding, {charset}") from None
    except ValueError:
        raise Unreadable(_NOT_TEXT) from None
    if "\0" in text:
        raise Unreadable(_NOT_TEXT)
    return re.sub(r"\r?\r\n|\r", "\n", text.lstrip("\ufeff")).replace(PAGE_END, " ")


def unescaped(text: str) -> str:
    """JSON with letters in place of their escapes. Parsing it whole would respell numbers and move lines."""
    escapes = r"\\\\|((?:\\u(?!00[0-9])[0-9a-fA-F]{4})+)"
    return re.sub(escapes, lambda found: json.loads(f'"{found[1]}"') if found[1] else found[0], text)


def joined(lines: Iterable[str], size: int) -> str:
    """Stops as soon as the text is over the size."""
    kept, left = [], size
    for line in lines:
        if (left := left - len(line) - 1) < 0:
            raise too_large(size, "its text is")
        kept.append(line)
    return "\n".join(kept)
