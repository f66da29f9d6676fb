"""How a model lists, reads and searches a snapshot. Answers are limited in size, and errors give advice."""

import difflib
import os
import posixpath
import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from engine.files.entries import LINK, is_within
from engine.files.secrets import is_secret
from engine.files.text import split_lines
from engine.snapshots.snapshot import Snapshot

FILE_BYTES = 20_000_000
LIST_LINES = 150
READ_LINES = 400
READ_CHARACTERS = 20_000
LINE_CHARACTERS = 1_000
SEARCH_MATCHES = 60
SEARCH_MATCHES_PER_FILE = 15
SEARCH_SECONDS = 10.0
MATCH_CHARACTERS = 200

CUT_MARK = re.compile(r"\[\d+ more characters\]")
"""What `numbered` puts in place of the end of a long line."""

# `regex` unrolls counted repeats while it compiles, which no time limit covers.
_REPEAT = re.compile(r"\{(\d{1,9})")


def relative(path: str, root: str) -> str | None:
    """The path from the repository's root, or None if it leads outside."""
    # Tracebacks show absolute paths, and models copy them.
    path = (path + "/").removeprefix(root + "/") if path else path
    parts = [part for part in path.split("/") if part not in ("", ".")]
    return None if ".." in parts or path.startswith("/") else "/".join(parts)


def numbered(lines: Iterable[str], first: int) -> Iterator[str]:
    for number, line in enumerate(lines, first):
        extra = len(line) - LINE_CHARACTERS
        yield f"{number}| {line[:LINE_CHARACTERS]}" + (f" [{extra} more characters]" if extra > 0 else "")


def did_you_mean(snapshot: Snapshot, path: str) -> str:
    name = posixpath.basename(path)
    known = (*snapshot.paths, *sorted(snapshot.folders))
    near = [other for other in known if other.rpartition("/")[2] == name][:3]
    near = near or difflib.get_close_matches(path[:200], known[:5000], cutoff=0.75)
    return f" Did you mean {' or '.join(near)}?" if near else ""


def list_folder(snapshot: Snapshot, folder: str) -> str:
    if snapshot.entry(folder):
        return f"{folder} is a file. Read it instead."
    paths = [path for path in snapshot.paths if is_within(path, folder)]
    if not paths:
        return _missing(snapshot, folder) if folder else "The repository has no files."
    # Folders are opened, the shallow and the small first, while the listing stays short.
    shown = _children(paths, folder)
    queue = [name for name in shown if name.endswith("/")]
    while queue and len(shown) < LIST_LINES:
        queue.sort(key=lambda name: (name.startswith("."), name.count("/"), len(shown[name])))
        name = queue.pop(0)
        inside = _children(shown[name], name[:-1])
        if len(shown) + len(inside) <= LIST_LINES:
            del shown[name]
            shown |= inside
            queue += [child for child in inside if child.endswith("/")]
    names = sorted(sorted(shown, key=lambda name: not name.endswith("/"))[:LIST_LINES])
    lines = [f"{name} ({_count(len(shown[name]), 'file')})" if name[-1] == "/" else name for name in names]
    if len(shown) > LIST_LINES:
        lines.append(f"[{len(shown) - LIST_LINES} more entries. Search by name or content to find one.]")
    return "\n".join([f"{folder or 'The repository'} has {_count(len(paths), 'file')}:", *lines])


def _children(paths: Sequence[str], folder: str) -> dict[str, list[str]]:
    children: dict[str, list[str]] = {}
    for path in paths:
        end = path.find("/", len(folder) + 1)
        children.setdefault(path if end < 0 else path[: end + 1], []).append(path)
    return children


def read(snapshot: Snapshot, path: str, start: int, end: int | None) -> str:
    if (size := snapshot.size(path)) > FILE_BYTES:
        return f"{path} has {size} bytes, too many to show. Look at a part of it with a command."
    file = snapshot.file(path)
    if not file:
        is_folder = not path or path in snapshot.folders
        return f"That is a folder. {list_folder(snapshot, path)}" if is_folder else _missing(snapshot, path)
    if file.mode == LINK:
        return f"{path} is a symlink to {os.fsdecode(file.data)}."
    if is_secret(path, file.data):
        return f"{path} holds secrets, and is not shown."
    if snapshot.is_generated(path):
        return f"{path} is generated, and is not shown. Read what it is made from."
    if (text := snapshot.text(path)) is None:
        return f"{path} is a binary file of {_count(len(file.data), 'byte')}."
    lines = split_lines(text)
    heading = f"{path} has {_count(len(lines), 'line')}"
    start, last = max(start, 1), len(lines) if end is None or end < 1 else min(end, len(lines))
    if start > last:
        return f"{heading}, so there is nothing in that range." if lines else f"{path} is empty."
    shown, room = [], READ_CHARACTERS
    for line in numbered(lines[start - 1 : min(last, start - 1 + READ_LINES)], start):
        if (room := room - len(line) - 1) < 0:
            break
        shown.append(line)
    reached = start + len(shown) - 1
    if reached < last:
        shown.append(f"[Cut here. Read from line {reached + 1} for more.]")
    return "\n".join([f"{heading}. Lines {start} to {reached}:", *shown])


def search(snapshot: Snapshot, pattern: str, where: str) -> str:
    if not pattern or len(pattern) > 1_000:
        return "Give a regular expression or plain text to search for, of at most 1,000 characters."
    paths = [path for path in snapshot.paths if is_within(path, where)]
    paths = paths or [path for path in snapshot.paths if fnmatchcase(path, where.replace("**/", "*"))]
    if not paths:
        return _missing(snapshot, where) if where else "The repository has no files."
    huge = [path for path in paths if snapshot.size(path) > FILE_BYTES]
    searched = [path for path in paths if path not in huge and not snapshot.is_generated(path)]
    try:
        found = _grep(snapshot, searched, pattern) if _is_affordable(pattern) else []
        if not found and re.search(r"[][\\.^$*+?{}|()]", pattern):
            found = _grep(snapshot, searched, re.escape(pattern))
    except TimeoutError:
        return "The search took too long. Use a simpler pattern, or name a folder."
    if named := [path for path in paths if pattern.lower() in path.rpartition("/")[2].lower()][:10]:
        found.append(f"Files with that in their name: {', '.join(named)}")
    found = found or [f"No match for {pattern!r} in {_count(len(searched), 'file')}."]
    if huge:
        found.append(f"[Too large to search: {', '.join(huge[:10])}{', …' * (len(huge) > 10)}]")
    return "\n".join(found)


def _is_affordable(pattern: str) -> bool:
    size = 1
    for count in _REPEAT.findall(pattern):
        size *= max(int(count), 1)
    return size <= 100_000


def _grep(snapshot: Snapshot, paths: Sequence[str], pattern: str) -> list[str]:
    import regex  # Unlike `re`, it can give up on a pattern that backtracks without end.

    try:
        compiled = regex.compile(pattern, regex.MULTILINE)
    except (regex.error, RecursionError, OverflowError, ValueError, KeyError):
        return []
    deadline = time.monotonic() + SEARCH_SECONDS
    shown: list[str] = []
    left_out: Counter[str] = Counter()
    for path in paths:
        began = time.monotonic()
        text = snapshot.text(path) or ""
        deadline += time.monotonic() - began  # The limit is on the pattern, and not on reading.
        position, number, room = 0, 1, SEARCH_MATCHES_PER_FILE if len(paths) > 1 else SEARCH_MATCHES
        while position < len(text):
            if (seconds := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            if not (match := compiled.search(text, position, timeout=seconds)):
                break
            number += text.count("\n", position, match.start())
            begin = max(text.rfind("\n", 0, match.start()) + 1, match.start() - MATCH_CHARACTERS // 2)
            position = text.find("\n", match.start()) + 1 or len(text)
            if room and len(shown) < SEARCH_MATCHES:
                shown.append(f"{path}:{number}: {text[begin:position][:MATCH_CHARACTERS].rstrip()}")
                room -= 1
            else:
                left_out[path] += 1
            number += 1
        if len(left_out) >= 200:
            break
    if left_out:
        most = ", ".join(f"{path} ({count})" for path, count in left_out.most_common(10))
        shown.append(f"[At least {left_out.total()} more, in {most}. Narrow the pattern or the path.]")
    return shown


def _missing(snapshot: Snapshot, path: str) -> str:
    if is_secret(path):
        return f"A file named {path} would hold secrets, and is not shown."
    if snapshot.rules.covers(path):
        return f"{path} is ignored or generated, and is not among the repository's files."
    return f"{path[:200]} does not exist.{did_you_mean(snapshot, path)}"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
