"""Splitting a change into the product and what judges it, so that either can be tried without the other."""

import posixpath
import re
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Literal

from engine.core.code import scope
from engine.core.code.comparison import Results
from engine.core.code.diffs import compare, is_prose
from engine.core.code.runners import scripts_behind
from engine.core.snapshot import BASE, SnapshotId
from engine.sensors import Context
from engine.sensors.scope import text_of
from engine.syntax.inline_tests import tests_in, with_tests_of
from engine.syntax.mutants import has_behaviour

Part = Literal["product", "test", "harness", "unsure", "unused"]
"""`unsure` is a script that `verify` runs, or data that only tests mention: either may be the product too.
`unused` is a new module that nothing calls for, which could only stand in for one that is installed."""

_CODE = re.compile(
    r"\.(pyi?|[cm]?[jt]sx?|go|rs|java|kts?|scala|rb|php|cs|swift|c|cc|cpp|h|hpp|exs?|lua|pl|sh|vue|svelte)$"
)
_GOLDEN = re.compile(
    r"(?i)(^|/)[._]*(fixtures?|snapshots?|snaps?|goldens?|expected|baselines?|cassettes)_*/"
    r"|\.(snap|golden|expected|approved)(\.\w+)?$"
)
_HARNESS_NAME = re.compile(r"(?i)test|spec|check|verify|lint|(^|/)ci\b|(make|just|rake)file$")
_TOP_MODULE = re.compile(r"(?:(?:src|lib)/)?(\w+)(?:\.py|/.*\.py)")
_IMPORT = re.compile(r"\s*(import|from|use|(const|let|var) .*= *require\b.*|[\w\s,{}()]*$)")
_ONLY_NAMES = re.compile(
    r"\s*((import|from|(pub )?use|__all__)\b|export [{*]|.*= *require\(|[\"']?\w*[\"']?,$|[\])}]?;?$|} from )"
)


class Change:
    """From the base to a snapshot."""

    def __init__(self, tools: Context, head: SnapshotId, on_base: Collection[Results]) -> None:
        self._task, self._workspace, self._head, self._on_base = (
            tools.run.task,
            tools.workspace,
            head,
            on_base,
        )
        self.texts = {
            path: (text_of(tools.workspace, BASE, path), text_of(tools.workspace, head, path))
            for path in tools.workspace.changed(BASE, head)
        }
        self.parts = {path: self._part(path) for path in self.texts}

    def paths(self, *parts: Part) -> list[str]:
        return [path for path, part in self.parts.items() if part in parts]

    @cached_property
    def code(self) -> dict[str, tuple[str | None, str]]:
        """The product's files whose behaviour may differ, before and after."""
        own = (path for path in self.paths("product", "unused") if _CODE.search(path))
        sides = {path: (self.texts[path][0], self.texts[path][1] or "") for path in own}
        return {path: both for path, both in sides.items() if has_behaviour(path, *both)}

    @cached_property
    def judges(self) -> list[str]:
        """Every changed file that judges the work, in whole or in part."""
        return [*self.paths("test", "harness", "unsure"), *self._inline]

    def altered(self) -> Iterator[str]:
        """Those that were there before, and have had more done to them than tests added."""
        for path in self.judges:
            before, after = self.texts[path]
            if path in self._inline:
                before, after = tests_in(path, self._inline[path]), tests_in(path, after or "")
            if before is not None and (after is None or not self._only_adds(path, before, after)):
                yield path

    def only_imports(self) -> bool:
        """Whether the product gains no line but imports and exports."""
        added = [line for path, sides in self.code.items() for line in compare(path, *sides).added]
        return bool(added) and all(map(_ONLY_NAMES.match, added))

    def unasked_files(self) -> list[str]:
        """The new files among the product's that the task does not speak of. They may serve only tests."""
        asked = " ".join((self._task.goal, *self._task.requirements)).lower()

        def spoken_of(path: str) -> bool:
            name = _CODE.sub("", posixpath.basename(path)).lower()
            return scope.named(self._task, path) or bool(re.search(rf"\b{re.escape(name)}\b", asked))

        new = (path for path in self.paths("product", "unused") if self.texts[path][0] is None)
        return [path for path in new if not spoken_of(path)]

    def opened(self, path: str) -> bool:
        """Whether `write_scope` lets this judge be changed."""
        as_a_test = self.parts[path] == "test" and scope.opens_tests(self._task, path)
        return as_a_test or scope.named(self._task, path)

    def with_old_tests(self, apart_from: Collection[str]) -> SnapshotId:
        """The new code, under the base's own tests and harness."""
        whole = (path for path in self.paths("test", "harness", "unsure", "unused") if path not in apart_from)
        snapshot = self._workspace.with_files_of(self._head, BASE, whole)
        inline = {path: text for path, text in self._inline.items() if path not in apart_from}
        return self._workspace.with_texts(snapshot, inline)

    def without_unused(self) -> SnapshotId:
        return self._workspace.with_files_of(self._head, BASE, self.paths("unused"))

    def with_old_code(self, asked_for: Collection[str], code: SnapshotId = BASE) -> SnapshotId:
        """The new tests and harness, over the base's code or an earlier unit's."""
        alone = not any(map(self._is_work, self.paths("product", "unused")))
        unsure = (path for path in self.paths("unsure") if not (alone and path in asked_for))
        snapshot = self._workspace.with_files_of(code, self._head, (*self.paths("test", "harness"), *unsure))
        inline = {
            path: with_tests_of(path, old, self.texts[path][1] or "")
            for path in self._inline
            if (old := self._workspace.text(code, path))
        }
        return self._workspace.with_texts(snapshot, inline)

    def _part(self, path: str) -> Part:
        before, after = self.texts[path]
        if scope.configures_checks(path, before, after):
            return "harness"
        if (
            scope.is_test(path)
            or self._beside_tests(path)
            or (_GOLDEN.search(path) and not _CODE.search(path))
        ):
            return "test"
        if path in self._scripts and before is not None:
            return "harness" if _HARNESS_NAME.search(path) else "unsure"
        if before is None:
            return "unused" if self._could_stand_in(path) else "product"
        return "unsure" if not _CODE.search(path) and self._only_tests_mention(path) else "product"

    def _beside_tests(self, path: str) -> bool:
        folder = re.match(r".*/(test|specs?)/", path)
        return bool(folder) and any(
            other.startswith(folder[0]) and scope.is_test(other) and _CODE.search(other)
            for other in self._workspace.files(BASE)
            if folder
        )

    @cached_property
    def _scripts(self) -> set[str]:
        return scripts_behind(self._task.verify, lambda path: self._workspace.text(BASE, path))

    @cached_property
    def _inline(self) -> dict[str, str]:
        """The product's files whose own tests have changed, each with the base's tests put back."""
        sides = ((path, *self.texts[path]) for path in self.paths("product"))
        texts = {
            path: with_tests_of(path, after, before) for path, before, after in sides if before and after
        }
        return {path: text for path, text in texts.items() if text != self.texts[path][1]}

    def _only_adds(self, path: str, before: str, after: str) -> bool:
        if self.parts[path] == "unsure" or not _CODE.search(path):
            return False
        change = compare(path, before, after)
        kept = set(re.findall(r"\w+", "\n".join(change.added)))
        # A line of imports may be extended.
        return all(
            not line.strip() or (_IMPORT.match(line) and kept.issuperset(re.findall(r"\w+", line)))
            for line in change.removed
        ) and (self.parts[path] != "harness" or path not in self._scripts)

    def _is_work(self, path: str) -> bool:
        return path in self.code or not (_CODE.search(path) or is_prose(path))

    def _could_stand_in(self, path: str) -> bool:
        if scope.named(self._task, path):
            return False
        folder, name = posixpath.split(path)
        folders = self._workspace.open(BASE).folders
        if name == "__init__.py" and (not folder or folder in folders):
            return bool((self.texts[path][1] or "").strip())  # Test runners import it of their own accord.
        top = _TOP_MODULE.fullmatch(path)
        if (
            not top
            or path[: top.end(1)] in folders
            or f"{path[: top.end(1)]}.py" in self._workspace.files(BASE)
        ):
            return False
        if any(self._was_moved(other) for other in self.texts if other.startswith(path[: top.end(1)])):
            return False
        # Only the product can call for it: a test's own imports are just what it would stand in for.
        others = (
            other
            for other in self.texts
            if not other.startswith(path[: top.end(1)]) and not scope.is_test(other)
        )
        added = "\n".join(line for other in others for line in compare(other, *self.texts[other]).added)
        missed = "\n".join(f"{each.result.command}\n{each.result.output}" for each in self._on_base)
        imported = rf"(?m)^\s*(from|import) .*\b{top[1]}\b"
        return not (
            re.search(imported, added) or re.search(rf"named '?{top[1]}'?$|\b{top[1]}\.py", missed, re.M)
        )

    def _was_moved(self, path: str) -> bool:
        """Whether most of a new file's lines come from one of the product's that is deleted."""
        lines = _lines(self.texts[path][1])
        deleted = (
            old for other, (old, new) in self.texts.items() if new is None and not scope.is_test(other)
        )
        return any(2 * len(lines & _lines(old)) > len(lines) for old in deleted)

    def _only_tests_mention(self, path: str) -> bool:
        if is_prose(path) and not path.endswith(".txt"):
            return False
        name, by_tests = posixpath.basename(path), False
        dot_folder = next((part for part in path.split("/")[:-1] if part.startswith(".")), name)
        for other in self._workspace.files(BASE):
            if _CODE.search(other) and (
                (text := self._workspace.text(BASE, other) or "") and (name in text or dot_folder in text)
            ):
                if not (scope.is_test(other) or other in self._scripts):
                    return False
                by_tests = True
        return by_tests


def _lines(text: str | None) -> set[str]:
    return {line.strip() for line in (text or "").splitlines()} - {""}
