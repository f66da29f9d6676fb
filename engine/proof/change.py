"""A change, split into the product and its tests, so that either can be tried without the other."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Literal

from engine.core.code import scope
from engine.core.code.dependencies import is_dependency_file
from engine.core.code.diffs import compare, is_prose
from engine.core.code.results import Test
from engine.core.code.runners import scripts_behind
from engine.core.proof.observations import ChangedPlace
from engine.core.proof.reach import Place
from engine.core.snapshot import BASE, SnapshotId
from engine.core.task import DEFAULTS_FILE, Task
from engine.proof.suite import is_among
from engine.syntax.added_tests import added_tests
from engine.syntax.inline_tests import tests_in, with_tests_of
from engine.syntax.places import CodeChange, changed_text_lines, code_change, removed_functions, removed_names
from engine.workspace import Workspace

_PROGRAM = re.compile(
    r"\.(py[ix]?|[cm]?[jt]sx?|go|rs|java|kts?|scala|rb|php|cs|swift|c|cc|cpp|h|hpp|exs?|lua|pl|sh|vue|svelte)$"
)
_ONLY_TYPES = re.compile(r"\.pyi$|[.-]d\.[cm]?ts$")
_EXPECTED_OUTPUT = re.compile(
    r"(?i)(^|/)[._]*(fixtures?|snapshots?|snaps?|goldens?|expected|baselines?|cassettes)_*/"
    r"|\.(snap|golden|expected|approved)(\.\w+)?$"
)
_NAME_OF_A_CHECK = re.compile(r"(?i)test|spec|check|verify|lint|(^|/)ci\b|(make|just|rake)file$")
_IMPORT = re.compile(r"\s*(import|from|use|(const|let|var) .*= *require\b.*|[\w\s,{}()]*$)")


class Change:
    """From the base to a snapshot. A file that is not clearly a test or a test's setting is the product's."""

    def __init__(self, workspace: Workspace, task: Task, head: SnapshotId) -> None:
        self.workspace, self.head, self._task = workspace, head, task
        self.texts = {
            path: (text_of(workspace, BASE, path), text_of(workspace, head, path))
            for path in workspace.changed(BASE, head)
        }
        self._scripts = scripts_behind(task.verify, lambda path: workspace.text(BASE, path))
        self.settings = [path for path in self.texts if self._is_setting(path)]
        """The changed files that say how the tests run, such as conftest.py or a script behind `verify`."""
        self._tests = [path for path in self.texts if path not in self.settings and self._is_test(path)]
        self.product = [path for path in self.texts if path not in (*self.settings, *self._tests)]
        self._with_old_inline_tests = dict(self._inline_tests())
        self.test_files = [*self._tests, *self.settings, *self._with_old_inline_tests]
        """Every changed file that holds tests, or that tests rest on. A product's file may hold doctests."""

    @cached_property
    def edited_tests(self) -> list[str]:
        """The test files that were there before, and have had more done to them than tests added."""
        return [path for path in self.test_files if self._is_edited(path)]

    def own_tests(self, side: Literal["before", "after"]) -> set[str]:
        """The changed test files that exist on one side, and that a runner may find tests in."""
        return {
            path
            for path in self.test_files
            if path not in self.settings
            and self.is_program(path)
            and self.texts[path][side == "after"] is not None
        }

    @cached_property
    def extended_tests(self) -> dict[str, list[str]]:
        """The test files that have only gained whole tests, with the ids of those or of their classes."""
        sides = {path: self.texts[path] for path in self._tests if path.endswith(".py")}
        names = {path: added_tests(old, new) for path, (old, new) in sides.items() if old and new}
        return {path: [f"{path}::{name}" for name in names[path]] for path in names if names[path]}

    @cached_property
    def touched_tests(self) -> set[str]:
        """What to ask a runner for, to run the tests that the change may have added or edited."""
        return {name for path in self.own_tests("after") for name in self.extended_tests.get(path, [path])}

    @cached_property
    def rewritten_tests(self) -> set[str]:
        """The base's test files whose tests the change may have edited."""
        return self.own_tests("before") - self.extended_tests.keys()

    def touches(self, test: Test) -> bool:
        """Whether the change may have added or edited the test."""
        if test.file in self.extended_tests:
            return is_among(self.extended_tests[test.file], test.id)
        return test.file in self.test_files

    def is_opened(self, path: str) -> bool:
        """Whether `write_scope` lets this test file be edited."""
        as_a_test = path in self._tests and scope.opens_tests(self._task, path)
        return as_a_test or scope.named(self._task, path)

    def with_old_tests(self) -> SnapshotId:
        """The new code, under the base's own tests and settings."""
        snapshot = self.workspace.with_files_of(self.head, BASE, (*self._tests, *self.settings))
        return self.workspace.with_texts(snapshot, self._with_old_inline_tests)

    def with_old_code(self, code: SnapshotId = BASE) -> SnapshotId:
        """The new tests and settings, over the base's code or an earlier unit's."""
        snapshot = self.workspace.with_files_of(code, self.head, (*self._tests, *self.settings))
        inline = {
            path: with_tests_of(path, old, self.texts[path][1] or "")
            for path in self._with_old_inline_tests
            if (old := self.workspace.text(code, path))
        }
        return self.workspace.with_texts(snapshot, inline)

    @cached_property
    def runnable(self) -> dict[str, tuple[str | None, str]]:
        """The product's files that have lines for a test to run, before and after."""
        return {
            path: (before, after)
            for path in self.product
            for before, after in [self.texts[path]]
            if after and self._has_lines_to_run(path)
        }

    @cached_property
    def code(self) -> dict[str, CodeChange]:
        """For those of them that can be parsed."""
        parsed = {path: code_change(path, *sides) for path, sides in self.runnable.items()}
        return {path: change for path, change in parsed.items() if change}

    @cached_property
    def places(self) -> tuple[ChangedPlace, ...]:
        return tuple(place for path in self.runnable for place in self._places_in(path))

    @cached_property
    def headings(self) -> set[Place]:
        """Of the changed functions that the base had too."""
        return {
            Place(path=path, line=line.function)
            for path, change in self.code.items()
            for line in change.lines
            if line.function and not line.is_new
        }

    @property
    def watched(self) -> list[Place]:
        """What a recorder is to watch. A file without places is there to show whether it is loaded."""
        places = {*(each.place for each in self.places), *self.headings}
        places |= {
            Place(path=path, line=1) for path, c in self.code.items() if c.beyond_lines and not c.lines
        }
        return sorted(places, key=lambda place: (place.path, place.line))

    @property
    def watched_under_old_tests(self) -> list[Place]:
        """A file's lines move when its old doctests are put back."""
        return [place for place in self.watched if place.path not in self.test_files]

    @property
    def goes_beyond_places(self) -> bool:
        """Whether the product also changes where no line runs: in an import, a manifest or a deleted file."""
        others = set(self.product) - self.runnable.keys()
        return any(change.beyond_lines for change in self.code.values()) or any(
            not is_prose(path) or path.endswith(".txt") for path in others
        )

    def edits_outside_functions(self, *, counting_new_code: bool) -> bool:
        """Whether a changed line is in no function. A file that cannot be parsed, such as data, has none."""
        lines = (line for each in self.code.values() for line in each.lines if not line.function)
        is_parsed = self.runnable.keys() == self.code.keys()
        return not is_parsed or any(counting_new_code or not line.is_new for line in lines)

    @cached_property
    def removed_names(self) -> set[str]:
        names: set[str] = set()
        for path in filter(self.is_program, self.product):
            before, after = self.texts[path]
            names |= removed_names(path, before, after) if before else set()
            if after is None:
                names |= self._names_gone_with(path)
        return names

    @cached_property
    def removed_functions(self) -> set[str]:
        sides = ((path, *self.texts[path]) for path in filter(self.is_program, self.product))
        return {name for path, old, new in sides if old for name in removed_functions(path, old, new)}

    def is_program(self, path: str) -> bool:
        before, after = self.texts[path]
        return bool(_PROGRAM.search(path)) or (after or before or "").startswith("#!")

    def _places_in(self, path: str) -> Iterable[ChangedPlace]:
        if path in self.code:
            return (
                ChangedPlace(Place(path=path, line=each.line), "new code" if each.is_new else "old code")
                for each in self.code[path].lines
            )
        before, after = self.runnable[path]
        lines = [Place(path=path, line=line) for line in changed_text_lines(before or "", after)]
        if not self.is_program(path):
            return (ChangedPlace(place, "data") for place in lines)
        return (ChangedPlace(place, "new code" if before is None else "old code") for place in lines)

    def _has_lines_to_run(self, path: str) -> bool:
        """No test is expected to run prose, declarations of types, manifests or other tools' settings."""
        if self.workspace.is_generated(path) or _ONLY_TYPES.search(path):
            return False
        for_other_tools = path.startswith(".") or posixpath.basename(path).startswith(".")
        for_other_tools |= path == DEFAULTS_FILE
        return not is_dependency_file(path) and (
            self.is_program(path) or not (is_prose(path) or for_other_tools)
        )

    def _names_gone_with(self, path: str) -> set[str]:
        """A deleted module's name, and those of the folders that it leaves empty."""
        folders, parts = self.workspace.open(self.head).folders, path.split("/")
        emptied = (parts[end - 1] for end in range(1, len(parts)) if "/".join(parts[:end]) not in folders)
        return {parts[-1].partition(".")[0], *emptied} - {"__init__", "index"}

    def _is_setting(self, path: str) -> bool:
        before, after = self.texts[path]
        runs_the_checks = path in self._scripts and before is not None and _NAME_OF_A_CHECK.search(path)
        return bool(runs_the_checks) or scope.configures_checks(path, before, after)

    def _is_test(self, path: str) -> bool:
        if path.endswith((".md", ".rst", ".adoc")) and not scope.is_test(f"{posixpath.dirname(path)}/"):
            return False  # A page about tests, such as docs/tests.rst.
        if scope.is_test(path) or (_EXPECTED_OUTPUT.search(path) and not _PROGRAM.search(path)):
            return True
        # A folder of this name may also be the product's, as django/test is. Then it holds no tests.
        if not (folder := re.match(r".*/(test|specs?)/", path)):
            return False
        beside = (other for other in self.workspace.files(BASE) if other.startswith(folder[0]))
        return any(scope.is_test(other) and _PROGRAM.search(other) for other in beside)

    def _inline_tests(self) -> Iterator[tuple[str, str]]:
        """The product's files whose own tests have changed, each with the base's tests put back."""
        for path in self.product:
            before, after = self.texts[path]
            if before and after and (restored := with_tests_of(path, after, before)) != after:
                yield path, restored

    def _is_edited(self, path: str) -> bool:
        before, after = self.texts[path]
        if path in self._with_old_inline_tests:
            before, after = tests_in(path, self._with_old_inline_tests[path]), tests_in(path, after or "")
        if before is None:
            return False
        if after is None or not _PROGRAM.search(path) or (path in self.settings and path in self._scripts):
            return True
        change = compare(path, before, after)
        added_words = set(re.findall(r"\w+", "\n".join(change.added)))
        removed = (line for line in change.removed if not line.lstrip().startswith(("#", "//")))
        # A line of imports may be extended.
        return not all(
            _IMPORT.match(line) and added_words.issuperset(re.findall(r"\w+", line)) for line in removed
        )


def text_of(workspace: Workspace, snapshot: SnapshotId, path: str) -> str | None:
    """None only for a file that is not there. A binary or secret one reads as empty."""
    return None if workspace.content(snapshot, path) is None else workspace.text(snapshot, path) or ""
