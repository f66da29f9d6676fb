"""Bytes to text and back. No encoding is ever guessed.

A file that the user types for the engine must be Unicode. A source file may be in any encoding: a byte of it
that is not UTF-8 is shown as a mark such as ⟨E9⟩, and the mark is written back as that byte.
"""

import json
import re
from pathlib import Path
from typing import NamedTuple

from engine.errors import InputError

MAX_BYTES = 16 * 2**20
BYTE_MARK = re.compile("⟨([89A-F][0-9A-F])⟩")

_BOM = "\ufeff"
# UTF-32's little-endian mark begins with UTF-16's, so it goes first.
_WITH_BOM = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8")
_LINE_END = re.compile(r"\r\r\n|\r\n?|\n")
# Python's `surrogateescape` decodes the byte N as the code point U+DC00 + N.
_ESCAPED_BYTES = 0xDC00
_MARKS = {_ESCAPED_BYTES + byte: f"⟨{byte:02X}⟩" for byte in range(0x80, 0x100)}


class Decoded(NamedTuple):
    """A source file's text, and how to save it again."""

    raw: str
    """With the file's own line ends."""
    encoding: str = "utf-8"
    bom: bytes = b""
    has_byte_marks: bool = False
    """Whether the file is in some other encoding than Unicode."""

    @property
    def text(self) -> str:
        return self.raw.replace("\r", "\n") if self.newline == "\r" else self.raw.replace("\r\n", "\n")

    @property
    def newline(self) -> str:
        """The line end that most lines have."""
        if "\n" not in self.raw:
            return "\r" if "\r" in self.raw else "\n"
        return "\r\n" if 2 * self.raw.count("\r\n") > self.raw.count("\n") else "\n"

    def spliced(self, start: int, end: int, new: str) -> bytes:
        """The file with `text[start:end]` replaced. The other lines keep their own ends, even mixed ones."""
        before, after = self.raw[: self._offset(start)], self.raw[self._offset(end) :]
        return self.encode(before + new.replace("\n", self.newline) + after)

    def encode(self, raw: str) -> bytes:
        """The bytes of a file that is saved like this one, and has this text."""
        if not self.has_byte_marks:
            return self.bom + raw.encode(self.encoding)
        raw = BYTE_MARK.sub(lambda mark: chr(_ESCAPED_BYTES + int(mark[1], 16)), raw)
        return self.bom + raw.encode(errors="surrogateescape")

    def _offset(self, position: int) -> int:
        for match in re.finditer("\r\n", self.raw):
            if match.start() >= position:
                break
            position += 1
        return position


def decode(data: bytes) -> Decoded | None:
    """A source file, or None if it is binary. Encoding the result gives `data` again."""
    encoding = next((name for name in _WITH_BOM if data.startswith(_BOM.encode(name))), "utf-8")
    bom = _BOM.encode(encoding) if data.startswith(_BOM.encode(encoding)) else b""
    try:
        decoded = Decoded(data[len(bom) :].decode(encoding), encoding, bom)
    except UnicodeDecodeError:
        if b"\0" in data:
            return None
        decoded = Decoded(data.decode(errors="surrogateescape").translate(_MARKS), has_byte_marks=True)
    return None if "\0" in decoded.raw else decoded


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    """A file that the user typed, with no byte order mark and with `\\n` for every line end."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file.") from None
    except IsADirectoryError:
        raise InputError(f"{path}: this is a folder, not a file.") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    return text_of(data, str(path), max_bytes)


def text_of(data: bytes, name: str, max_bytes: int = MAX_BYTES) -> str:
    """Like `read_text`, for the bytes of a file that has already been read."""
    if len(data) > max_bytes:
        raise InputError(f"{name}: the file is over the limit of {max_bytes // 1024:,} KiB.")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding, errors="replace")
        raise InputError(
            f"{name}, line {_last_line(before)}: this is not Unicode text, so what its characters mean "
            "could only be guessed. Save it as UTF-8."
        ) from None
    if "\0" in text:
        before = text.partition("\0")[0]
        raise InputError(
            f"{name}, line {_last_line(before)}: there is a NUL byte, so the file is damaged or is not text. "
            "Save it as UTF-8."
        )
    # DOS tools end a file with Ctrl-Z.
    return _LINE_END.sub("\n", text.lstrip(_BOM).rstrip("\x1a"))


def _last_line(text: str) -> int:
    return len(_LINE_END.split(text))


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, agrees with compilers and git that a form feed ends no line."""
    return text.removesuffix("\n").split("\n") if text else []


def printable(text: str) -> str:
    """Without the lone surrogates that stand for a file name's undecodable bytes."""
    return text.encode(errors="replace").decode()
