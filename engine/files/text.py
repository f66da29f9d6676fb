"""Bytes to text and back, however the file was saved."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from engine.errors import InputError

MAX_BYTES = 16 * 2**20

_BOM = "\ufeff"
# UTF-32's little-endian mark begins with UTF-16's, so it goes first.
_MARKED = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
_DECLARED = re.compile(rb"\A(?:.*\n)?.*?(?:coding[:=]|charset=)\s*[\"']?([-\w.]+)")
_UTF8_SEQUENCE = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}")


class Decoded(NamedTuple):
    raw: str
    """With the file's own line ends."""
    encoding: str = "utf-8"
    bom: bytes = b""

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
        return self.bom + (before + new.replace("\n", self.newline) + after).encode(self.encoding)

    def _offset(self, position: int) -> int:
        for match in re.finditer("\r\n", self.raw):
            if match.start() >= position:
                break
            position += 1
        return position


def decode(data: bytes) -> Decoded | None:
    """None for a binary file. Otherwise encoding the result gives `data` again."""
    for encoding in _encodings(data):
        with suppress(UnicodeError, LookupError):
            raw = data.decode(encoding)
            if "\0" not in raw and raw.encode(encoding) == data:
                bom = _BOM.encode(encoding) if raw.startswith(_BOM) else b""
                return Decoded(raw.removeprefix(_BOM), encoding, bom)
    return None


def _encodings(data: bytes) -> Iterator[str]:
    """What the file says of itself, and only then chardet's guesses."""
    yield from (encoding for encoding in _MARKED if data.startswith(_BOM.encode(encoding)))
    yield "utf-8"
    if declared := _DECLARED.match(data[:500]):
        yield declared[1].decode()
    if 0 < data.count(0) < data.count(b"\n"):
        return  # Every line end has a zero byte in UTF-16. A stray one in other text does not make it that.
    import chardet

    # A few foreign words are lost among code, unless they are shown alone.
    sample = data if b"\0" in data else b" ".join(word for word in data.split() if not word.isascii())
    guesses = chardet.detect_all(
        sample, ignore_threshold=True, encoding_era=chardet.EncodingEra.MODERN_WEB, compat_names=False
    )
    # cp1250 shares most letters with cp1252, which is by far the commoner.
    guesses.sort(key=lambda guess: -guess["confidence"] / (2 if guess["encoding"] == "cp1250" else 1))
    if names := [guess["encoding"] for guess in guesses if guess["encoding"]]:
        yield from (*names, "latin-1")


def plain_text(data: bytes) -> str | None:
    """With `\\n` for every line end. None if binary, or damaged UTF-8, which any code page would garble."""
    if not (decoded := decode(data)):
        return None
    if not decoded.encoding.startswith("utf"):
        sound = sum(map(len, _UTF8_SEQUENCE.findall(data)))
        if sound > 2 * data.decode(errors="replace").count("\ufffd") + 4:
            return None
    # DOS tools end a file with Ctrl-Z.
    return re.sub(r"\r\r\n|\r\n?", "\n", decoded.raw.lstrip(_BOM).rstrip("\x1a"))


def read_text(path: Path, max_bytes: int = MAX_BYTES) -> str:
    """The file's text, with no byte order mark and with `\\n` for every line end."""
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
    """As `read_text`, for a file that has been read."""
    if len(data) > max_bytes:
        raise InputError(f"{name}: the file is over the limit of {max_bytes // 1024:,} KiB.")
    if (text := plain_text(data)) is None:
        raise InputError(f"{name}: this is not text in an encoding that can be recognised. Save it as UTF-8.")
    return text


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, agrees with compilers and git that a form feed ends no line."""
    return text.removesuffix("\n").split("\n") if text else []


def printable(text: str) -> str:
    """Without the lone surrogates that stand for a file name's undecodable bytes."""
    return text.encode(errors="replace").decode()
