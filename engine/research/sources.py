"""Reading what a task names: folders, files and URLs. What cannot be read is kept with the reason."""

import fnmatch
import os
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path, PurePath
from typing import NamedTuple
from urllib.parse import urlsplit

from engine.core.ports import Blobs
from engine.core.research.findings import Source, Unread
from engine.files.secrets import is_secret
from engine.llm import redact
from engine.research.extract import Extracted, Format, Unreadable, extract, too_large
from engine.research.extract.marks import count_gaps
from engine.research.fetch import Limits, fetch
from engine.settings import Settings

_FORMATS: dict[str, Format] = {
    **dict.fromkeys((".md", ".markdown", ".mdx", ".txt", ".text", ".rst", ".adoc", ".org"), "text"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **dict.fromkeys((".csv", ".tsv"), "csv"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".docx", ".xlsx", ".xlsm", ".pptx"), "office"),
    ".pdf": "pdf",
}
_MEDIA: dict[str, Format] = {"html": "html", "csv": "csv", "tab-separated-values": "csv", "json": "json"}
_OTHER_DOCUMENTS = (".doc", ".odt", ".rtf", ".ppt", ".odp", ".xls", ".xlsb", ".ods", ".epub", ".pages")
_CONVERT = "the engine cannot read its format; save it as PDF, .docx, .xlsx or .pptx"
_ON_REQUEST = "; name it in `sources` to have it read"
_GENERATED = re.compile(r"node_modules|__pycache__|site-packages|.*[-.]lock(\.\w+)?|.*\.min\.\w+")
_SECRET = re.compile(
    r".*(secret|credential|password|token|service.?account).*\.(json|ya?ml|toml|ini|cfg|xml|properties|csv)"
    r"|.*\.(env|pem|key|asc|tfvars)|id_\w+",
    re.IGNORECASE,
)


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
            if str(path) not in found or (found[str(path)].obstacle and not obstacle):
                found[str(path)] = Place(name, str(path), obstacle)
    return list(found.values())


def _walk(root: Path) -> Iterator[tuple[Path, str | None]]:
    """Everything in the folder. A folder that is passed over stands for all that it holds."""
    errors: list[OSError] = []
    found: list[tuple[Path, str | None]] = []
    for folder, folders, files in os.walk(root, onerror=errors.append):
        passed = {name: why for name in folders if (why := _passed_over(Path(folder, name), root))}
        folders[:] = sorted(set(folders) - passed.keys())
        for path in (Path(folder, name) for name in sorted((*files, *passed))):
            found.append((path, _passed_over(path, root) or _unwanted(path)))
    found += ((Path(error.filename), str(error.strerror)) for error in errors)
    yield from found or [(root, "the folder is empty")]


def _passed_over(path: Path, root: Path) -> str | None:
    if path.name.startswith((".", "~$")):
        return f"it is hidden{_ON_REQUEST}"
    if _GENERATED.fullmatch(path.name) and path.suffix not in (".md", ".rst", ".txt", ".html", ".pdf"):
        return f"a tool generates it{_ON_REQUEST}"
    if not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(root)):
        return "it is a link that leaves the folder; name its target in `sources`"
    if path.is_symlink() and is_private(Path(os.path.realpath(path)).relative_to(os.path.realpath(root))):
        return "it is a link to a file that is hidden or may hold secrets; name its target in `sources`"
    return None


def is_private(path: PurePath) -> bool:
    """Whether a file is read only by a task that names it: it is hidden, or is named like a secret."""
    return any(part.startswith(".") for part in path.parts) or _is_named_like_a_secret(path)


def _is_named_like_a_secret(path: PurePath) -> bool:
    return bool(_SECRET.fullmatch(path.name)) or is_secret(path.name)


def _unwanted(file: Path) -> str | None:
    suffix = file.suffix.lower()
    if _is_named_like_a_secret(file):
        return f"its name suggests that it holds secrets{_ON_REQUEST}"
    if suffix in _OTHER_DOCUMENTS:
        return _CONVERT
    if suffix in _FORMATS or (not suffix and file.name.isupper()) or _source_files().match(file.name):
        return None
    return "its name is not that of a document, a table or a source file; if it is text, name it in `sources`"


@cache
def _source_files() -> re.Pattern[str]:
    from pygments.lexers import get_all_lexers

    names = {name for _, _, patterns, _ in get_all_lexers(plugins=False) for name in patterns}
    return re.compile("|".join(map(fnmatch.translate, names)))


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
        gaps=count_gaps(text),
    )


def _file(path: Path, limits: Limits, settings: Settings) -> Extracted:
    try:
        if os.path.realpath(path) == os.path.realpath(settings.file):
            raise Unreadable("it holds the engine's own settings")
        if path.suffix.lower() in _OTHER_DOCUMENTS:
            raise Unreadable(_CONVERT)
        if path.exists() and not path.is_file():
            raise Unreadable("it is not a regular file")
        with path.open("rb") as file:
            data = file.read(limits.size + 1)
    except OSError as error:
        raise Unreadable(str(error.strerror)) from None
    if len(data) > limits.size:
        raise too_large(limits.size)
    return extract(data, _FORMATS.get(path.suffix.lower(), "text"), size=limits.size)


def _page(url: str, limits: Limits, typed: bool) -> Extracted:
    page = fetch(url, limits, typed=typed)
    if page.status != 200:
        raise Unreadable(f"the server answered {page.status}")
    if page.media_type.startswith(("image/", "audio/", "video/")):
        raise Unreadable(f"it is {page.media_type}, not a document")
    form = next((form for word, form in _MEDIA.items() if word in page.media_type), None)
    if page.data.lstrip()[:14].lower() == b"<!doctype html":
        form = "html"
    # Code hosts serve every raw file as plain text.
    named = _FORMATS.get(Path(urlsplit(page.url).path).suffix.lower())
    form = form or (named if named in ("csv", "json") else "text")
    return extract(page.data, form, size=limits.size, charset=page.charset, url=page.url)


def _printable(name: str) -> str:
    """A file's name need not be UTF-8, nor one line."""
    return name.encode(errors="backslashreplace").decode().replace("\n", "\\n")
