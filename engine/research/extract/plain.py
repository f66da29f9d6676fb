"""Plain text, and what every format's reader shares."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress

from engine.files.text import plain_text

PAGE_END = "\f"


class Unreadable(Exception):
    """Why a source gave no text, in words for the report."""


def too_large(size: int, what: str = "it is") -> Unreadable:
    return Unreadable(f"{what} over budget.source_megabytes ({size / 2**20:.4g})")


def decoded(data: bytes, charset: str | None) -> str:
    # Servers often claim Latin-1 by default, and GB2312 is the usual label for its superset.
    charset = {"iso-8859-1": None, "gb2312": "gb18030", "gbk": "gb18030"}.get(
        (charset or "").lower(), charset
    )
    if charset and not charset.lower().startswith("utf"):
        with suppress(LookupError, ValueError):
            data = data.decode(charset).encode()
    if (text := plain_text(data)) is None:
        raise Unreadable("it is not a format that is read, or its encoding cannot be recognised")
    return text.replace(PAGE_END, " ")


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
