"""Reading what a task names: folders, files and URLs. What cannot be read is kept with the reason."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from engine.core.ports import Blobs
from engine.core.research.findings import Source, Unread
from engine.llm import redact
from engine.research.extract import Extracted, Format, Unreadable, extract
from engine.research.fetch import Limits, fetch
from engine.settings import Settings

_FORMATS: dict[str, Format] = {
    **dict.fromkeys((".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".adoc", ".org"), "text"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    ".pdf": "pdf",
}
_OTHER_DOCUMENTS = (".doc", ".docx", ".odt", ".rtf", ".ppt", ".pptx", ".xls", ".xlsx", ".epub", ".pages")
"""Named in the report when a folder has them, since a reader would take them to have been read."""


class Place(NamedTuple):
    name: str
    origin: str
    obstacle: str | None = None


def is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def places(named: Sequence[str]) -> list[Place]:
    """Every file and URL under the task's `sources`, once, each with a short name of its own."""
    paths = [Path(each) for each in named if not is_url(each)]
    clash = len({path.name for path in paths}) < len(set(paths))
    found: dict[str, Place] = {}
    for each in named:
        if is_url(each):
            found.setdefault(each, Place(each, each))
            continue
        root = Path(each)
        above = Path(os.path.commonpath(paths)) if clash else root.parent
        for path, obstacle in _walk(root) if root.is_dir() else [(root, None)]:
            name = _printable(str(path.relative_to(above)))
            found.setdefault(str(path), Place(name, str(path), obstacle))
    return list(found.values())


def _walk(root: Path) -> Iterator[tuple[Path, str | None]]:
    errors: list[OSError] = []
    seen = 0
    for folder, folders, files in os.walk(root, onerror=errors.append):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
        links = [name for name in folders if Path(folder, name).is_symlink()]
        for name in sorted(name for name in (*files, *links) if not name.startswith((".", "~$"))):
            path = Path(folder, name)
            inside = Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root))
            if path.suffix.lower() in _OTHER_DOCUMENTS:
                yield path, f"{path.suffix} files are not read; save it as PDF, HTML or text"
            elif not inside and (name in links or path.suffix.lower() in _FORMATS):
                yield path, "it is a link that leaves the folder; name its target in `sources`"
            elif path.suffix.lower() in _FORMATS:
                yield path, None
            else:
                continue
            seen += 1
    yield from ((Path(error.filename), str(error.strerror)) for error in errors)
    if not seen and not errors:
        yield root, "the folder has no Markdown, text, HTML or PDF file"


def read(place: Place, limits: Limits, settings: Settings, blobs: Blobs, *, typed: bool) -> Source | Unread:
    """A place that the user has not `typed` is only ever fetched, never opened as a file."""
    origin = _printable(place.origin)
    try:
        if place.obstacle:
            raise Unreadable(place.obstacle)
        local = typed and not is_url(place.origin)
        got = _file(Path(place.origin), limits, settings) if local else _page(place.origin, limits, typed)
    except Unreadable as error:
        return Unread(name=place.name, origin=origin, reason=str(error))
    text = redact(settings, got.text)
    return Source(
        name=place.name,
        origin=origin,
        title=redact(settings, got.title),
        lines=text.rstrip().count("\n") + 1,
        blob=blobs.put(text.encode()),
        found=not typed,
    )


def _file(path: Path, limits: Limits, settings: Settings) -> Extracted:
    try:
        if os.path.realpath(path) == os.path.realpath(settings.file):
            raise Unreadable("it holds the engine's own settings")
        if path.exists() and not path.is_file():
            raise Unreadable("it is not a regular file")
        with path.open("rb") as file:
            data = file.read(limits.size + 1)
    except OSError as error:
        raise Unreadable(str(error.strerror)) from None
    if len(data) > limits.size:
        raise limits.too_large()
    return extract(data, _FORMATS.get(path.suffix.lower(), "text"))


def _page(url: str, limits: Limits, typed: bool) -> Extracted:
    page = fetch(url, limits, typed=typed)
    if page.status != 200:
        raise Unreadable(f"the server answered {page.status}")
    if page.media_type.startswith(("image/", "audio/", "video/")):
        raise Unreadable(f"it is {page.media_type}, not a document")
    html = "html" in page.media_type or page.data.lstrip()[:14].lower() == b"<!doctype html"
    return extract(page.data, "html" if html else "text", charset=page.charset, url=page.url)


def _printable(name: str) -> str:
    """A file's name need not be UTF-8, nor one line."""
    return name.encode(errors="backslashreplace").decode().replace("\n", "\\n")
