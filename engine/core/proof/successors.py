"""Following a test that a change has moved or renamed, so that it keeps its history."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from difflib import SequenceMatcher, get_close_matches
from itertools import takewhile

from engine.core.code.results import Test

Texts = Mapping[str, tuple[str | None, str | None]]
"""The changed test files, before and after."""

_MOST_COMPARED = 200
_ALIKE = 0.8
_SEPARATOR = re.compile(r"::| > ")


def own_name(test: str) -> str:
    """Without its file, class or `describe`, but with its parameters."""
    name, bracket, parameters = test.partition("[")
    return _SEPARATOR.split(name)[-1] + bracket + parameters


def family(test: str) -> str:
    """What the cases that one table generates have in common: their function, or else their parent."""
    return test.partition("[")[0] if "[" in test else test.removesuffix(own_name(test))


def successors(gone: Collection[Test], new: Collection[Test], texts: Texts) -> dict[str, Test]:
    """For each test that is gone, the new one that takes its place, if any does."""
    found: dict[str, Test] = {}
    free = {test.id: test for test in sorted(new)}

    def pair_by(key_of_old: Callable[[Test], object], key_of_new: Callable[[Test], object]) -> None:
        waiting: dict[object, list[Test]] = {}
        for test in free.values():
            waiting.setdefault(key_of_new(test), []).append(test)
        for old in sorted(gone):
            if old.id not in found and (key := key_of_old(old)) is not None and waiting.get(key):
                found[old.id] = free.pop(waiting[key].pop(0).id)

    def within_file(test: Test) -> str:
        return test.id.removeprefix(test.file or "")

    def in_its_file(test: Test) -> object:
        return test.file, own_name(test.id)

    # It has moved to another file, its class or `describe` has a new name, or both.
    pair_by(within_file, within_file)
    pair_by(in_its_file, in_its_file)
    pair_by(lambda test: own_name(test.id), lambda test: own_name(test.id))
    # The lines that held its name were rewritten, and now hold the new test's.
    rewrites = {path: list(_rewrites(*sides)) for path, sides in texts.items()}
    pair_by(lambda test: _rewrite_with(test, rewrites, 0), lambda test: _rewrite_with(test, rewrites, 1))
    # Its name is made from a row of a table, and the same table has a new row.
    pair_by(lambda test: _generated_from(test, texts, 0), lambda test: _generated_from(test, texts, 1))
    # Its row has moved to another table in the same file, and its name has changed only a little with that.
    for old in [test for test in sorted(gone) if test.id not in found][:_MOST_COMPARED]:
        beside = [test for test in free.values() if test.file == old.file][:_MOST_COMPARED]
        rows = {own_name(test.id): test for test in beside if _generated_from(test, texts, 1)}
        alike = _generated_from(old, texts, 0) and get_close_matches(own_name(old.id), rows, 1, _ALIKE)
        if alike:
            found[old.id] = free.pop(rows[alike[0]].id)
    return found


def body_of(test: str, text: str) -> str:
    """The lines that are indented below the test's name in the text of its file."""
    name, lines = own_name(test).partition("[")[0], text.split("\n")
    start = next((index for index, line in enumerate(lines) if _holds(line, name)), None)
    if start is None:
        return ""
    margin = len(lines[start]) - len(lines[start].lstrip())
    return "\n".join(takewhile(lambda line: not line[: margin + 1].strip(), lines[start + 1 :]))


def _rewrites(before: str | None, after: str | None) -> Iterator[tuple[str, str]]:
    old, new = (before or "").split("\n"), (after or "").split("\n")
    for tag, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if tag == "replace":
            yield "\n".join(old[old_start:old_end]), "\n".join(new[new_start:new_end])


def _rewrite_with(test: Test, rewrites: Mapping[str, list[tuple[str, str]]], side: int) -> object:
    """The rewritten stretch of a file that holds the test's name, before (side 0) or after (side 1)."""
    name = own_name(test.id).partition("[")[0]
    for path in [test.file] if test.file else rewrites:
        for index, stretch in enumerate(rewrites.get(path, ())):
            if _holds(stretch[side], name):
                return path, index
    return None


def _generated_from(test: Test, texts: Texts, side: int) -> str | None:
    own = (
        (texts.get(test.file, (None, None))[side],) if test.file else [both[side] for both in texts.values()]
    )
    is_written_out = any(_holds(text or "", own_name(test.id)) for text in own)
    return None if is_written_out or not texts else family(test.id)


def _holds(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))
