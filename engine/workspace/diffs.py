"""What changed between two snapshots: as a diff to read, and as a patch that git applies."""

import base64
import difflib
import os
import string
import zlib
from collections.abc import Iterator, Sequence

from engine.core.code.diffs import shared_ends
from engine.files.entries import LINK, File, join
from engine.files.secrets import is_secret
from engine.files.text import decode, printable
from engine.workspace.snapshots import Snapshot

EXACT_LINES = 20_000
"""Beyond this, the changed stretch of a file is shown as replaced whole: difflib's time is quadratic."""

_NO_FILE = "0" * 40


def diff(before: Snapshot, after: Snapshot, paths: Sequence[str], context: int) -> str:
    parts = (part for path in paths for part in _readable(path, before.file(path), after.file(path), context))
    return printable("".join(parts))


def patch(before: Snapshot, after: Snapshot, subfolder: str) -> bytes:
    parts: list[str] = []
    for path in after.changed_since(before):
        # Wherever in a repository it runs, `git apply` reads paths from the top, and skips the others.
        name, old, new = join(subfolder, path), before.file(path), after.file(path)
        if old and new and (old.mode == LINK) != (new.mode == LINK):
            parts += [*_exact(name, old, None), *_exact(name, None, new)]
        else:
            parts += _exact(name, old, new)
    return "".join(parts).encode(errors="surrogateescape")


def _readable(path: str, old: File | None, new: File | None, context: int) -> Iterator[str]:
    yield from _heading(path, old, new)
    sides = [file.data if file else b"" for file in (old, new)]
    if sides[0] == sides[1]:
        return
    if any(is_secret(path, data) for data in sides):
        yield "A file of secrets changed; its content is not shown.\n"
    elif not (was := decode(sides[0])) or not (now := decode(sides[1])):
        yield f"Binary file changed, from {len(sides[0])} to {len(sides[1])} bytes.\n"
    elif was.text == now.text:
        yield "Only the line ends or the encoding changed.\n"
    else:
        yield from _names(path, old, new)
        yield from _hunks(was.text, now.text, context)


def _exact(path: str, old: File | None, new: File | None) -> Iterator[str]:
    yield from _heading(path, old, new)
    was, now = (file.data if file else b"" for file in (old, new))
    if was == now:
        return
    yield f"index {old.entry.oid if old else _NO_FILE}..{new.entry.oid if new else _NO_FILE}\n"
    if b"\0" in was or b"\0" in now:
        yield from ("GIT binary patch\n", *_literal(now), *_literal(was))
    else:
        yield from _names(path, old, new)
        yield from _hunks(was.decode(errors="surrogateescape"), now.decode(errors="surrogateescape"), 3)


def _heading(path: str, old: File | None, new: File | None) -> Iterator[str]:
    yield f"diff --git {_quoted('a/' + path)} {_quoted('b/' + path)}\n"
    if old and new and old.mode != new.mode:
        yield f"old mode {old.mode}\nnew mode {new.mode}\n"
    elif new and not old:
        yield f"new file mode {new.mode}\n"
    elif old and not new:
        yield f"deleted file mode {old.mode}\n"


def _names(path: str, old: File | None, new: File | None) -> Iterator[str]:
    end = "\t\n" if " " in path else "\n"
    yield f"--- {_quoted('a/' + path)}{end}" if old else "--- /dev/null\n"
    yield f"+++ {_quoted('b/' + path)}{end}" if new else "+++ /dev/null\n"


def _quoted(path: str) -> str:
    if path.isprintable() and not {'"', "\\"} & set(path):
        return path
    escaped = (chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:03o}" for b in os.fsencode(path))
    return f'"{"".join(escaped)}"'


def _literal(data: bytes) -> Iterator[str]:
    yield f"literal {len(data)}\n"
    packed, lengths = zlib.compress(data), string.ascii_uppercase + string.ascii_lowercase
    for start in range(0, len(packed), len(lengths)):
        chunk = packed[start : start + len(lengths)]
        yield f"{lengths[len(chunk) - 1]}{base64.b85encode(chunk, pad=True).decode()}\n"
    yield "\n"


def _hunks(was: str, now: str, context: int) -> Iterator[str]:
    old, new = _lines(was), _lines(now)
    for group in _Matcher(old, new).get_grouped_opcodes(context):
        yield f"@@ -{_span(group[0][1], group[-1][2])} +{_span(group[0][3], group[-1][4])} @@\n"
        for tag, old_start, old_end, new_start, new_end in group:
            yield from _marked(" " if tag == "equal" else "-", old[old_start:old_end])
            if tag != "equal":
                yield from _marked("+", new[new_start:new_end])


class _Matcher(difflib.SequenceMatcher[str]):
    """Compares only the stretch between the first and the last change."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[difflib.Match]:
        old, new = self._old, self._new
        head, tail = shared_ends(old, new)
        was, now = old[head : len(old) - tail], new[head : len(new) - tail]
        blocks = [(0, 0, head)]
        if len(was) + len(now) <= EXACT_LINES:
            inner = difflib.SequenceMatcher(None, was, now).get_matching_blocks()
            blocks += [(head + a, head + b, size) for a, b, size in inner if size]
        blocks += [(len(old) - tail, len(new) - tail, tail), (len(old), len(new), 0)]
        return [difflib.Match(*block) for block in blocks]


def _lines(text: str) -> list[str]:
    *ended, last = text.split("\n")
    return [line + "\n" for line in ended] + ([last] if last else [])


def _span(start: int, end: int) -> str:
    return str(end) if end - start == 1 else f"{start + 1 if end > start else start},{end - start}"


def _marked(mark: str, lines: Sequence[str]) -> Iterator[str]:
    for line in lines:
        yield mark + line if line.endswith("\n") else f"{mark}{line}\n\\ No newline at end of file\n"
