"""Word, Excel and PowerPoint files, told apart by what they hold.

These readers walk the files' XML themselves. The libraries for these formats skip every element that they do
not know, such as an equation or a field in the middle of a sentence. Here an unknown element gives the text
inside it, and whatever is shown but has no text leaves the mark of a gap.
"""

import io
import zipfile
from collections.abc import Iterator

from engine.research.extract.office import sheets, slides, word
from engine.research.extract.office.package import Package
from engine.research.extract.plain import Unreadable, too_large

_READERS = {"document": word.lines, "workbook": sheets.lines, "presentation": slides.lines}


def lines(data: bytes, size: int) -> Iterator[str]:
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise Unreadable("it needs a password, or has an old Office format")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(part.file_size for part in archive.infolist() if "/media/" not in part.filename) > size:
                raise too_large(size, "it unpacks to")
            main = Package(archive).main_part()
            if main is None or main.root.tag not in _READERS:
                raise Unreadable("it is an archive, but not a Word, Excel or PowerPoint file")
            yield from _READERS[main.root.tag](main)
    except (Unreadable, MemoryError):
        raise
    except Exception as error:  # A missing or misshapen part can lead to any error.
        raise Unreadable(
            f"it is damaged, or not in the format that its name suggests ({type(error).__name__})"
        ) from None
