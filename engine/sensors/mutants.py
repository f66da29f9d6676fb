"""Whether the tests notice a change: its lines are made wrong on purpose, one at a time."""

import re
from collections.abc import Callable, Collection, Iterator
from itertools import chain, zip_longest

from engine.core.code.comparison import Results, having, pairs
from engine.core.code.diffs import compare
from engine.core.code.proof import Untested
from engine.core.snapshot import SnapshotId
from engine.sensors.judges import Change
from engine.sensors.suite import Suite
from engine.syntax.mutants import Mutant, mutants, tripped

LEAST_SECONDS = 20
_EXIT = re.compile(r"\b(_?exit|Exit|quit|SystemExit|reallyExit|halt)\b(?: *\( *(?:0|None)? *\)|$|( 0\b))")
_SKIP = re.compile(r"\bSkipTest\b|\bpytest\.(skip|xfail)\b")
_ODD_CODE = 97


class Mutation:
    def __init__(self, suite: Suite, change: Change, head: SnapshotId, results: list[Results]) -> None:
        self._suite, self._change, self._head, self._results = suite, change, head, results
        self._workspace = suite.tools.workspace
        self._passing = having("passed", results)
        self._one_run = sum(each.result.seconds for each in results)
        self._spent = 0.0

    def each(self) -> Iterator[Mutant]:
        """From each file in turn, so that a short budget is shared among them."""
        by_file = (mutants(path, *sides) for path, sides in self._change.code.items() if sides[1])
        return filter(None, chain.from_iterable(zip_longest(*by_file)))

    def noticed_by(self, mutant: Mutant, tests: Collection[str]) -> set[str] | None:
        """None if it does not build or import, which shows nothing."""
        return self._failing({mutant.path: mutant.text}, "mutant", tests)

    def reaching(self, tests: Collection[str] = ()) -> set[str] | None:
        """Those of the tests, or of all, that run a changed statement. None if that cannot be told."""
        texts = {path: text for path, sides in self._change.code.items() if (text := tripped(path, *sides))}
        return self._failing(texts, "reach", tests) if texts else None

    def needing(self, paths: Collection[str], tests: Collection[str] = ()) -> set[str]:
        """Those that cannot do without these files."""
        run = self._run(dict.fromkeys(paths, ""), "reach", tests)
        return {then.id for then, now in pairs(self._results, run) if now and now.outcome == "failed"}

    def survivors(self, likeliest: Collection[str]) -> tuple[list[Untested], int, int]:
        """The mutants that no test notices, how many were run, and how many left out."""
        given = self._suite.tools.run.task.budget.mutant_seconds
        deadline = self._spent + (max(2 * self._one_run, LEAST_SECONDS) if given is None else given)
        found, run, left_out = [], 0, 0
        others: set[str] | None = None
        for mutant in self.each():
            noticed: set[str] | None = None
            if self._spent < deadline and self._passing:
                noticed = self.noticed_by(mutant, likeliest) if likeliest else set()
            if noticed == set():
                if others is None:
                    reaching = self.reaching()
                    others = (self._passing if reaching is None else reaching) - set(likeliest)
                if others:
                    noticed = self.noticed_by(mutant, others) if self._spent < deadline else None
            run, left_out = run + (noticed is not None), left_out + (noticed is None)
            if noticed == set():
                found.append(Untested(path=mutant.path, line=mutant.line, mutation=mutant.mutation))
        return sorted(found, key=lambda each: (each.path, each.line)), run, left_out

    def silenced(self) -> set[str]:
        """The commands that have only an exit code to show, and owe it to an exit or a skip in the change."""
        if all(each.counted for each in self._results):
            return set()  # A runner's report shows either.
        exits = self._with_changed_lines(
            _EXIT, lambda at: f"{at[1]} {_ODD_CODE}" if at[2] else f"{at[1]}({_ODD_CODE})"
        )
        skips = self._with_changed_lines(_SKIP, lambda at: f"{at[0]}.absent")
        ended = {each.result.command for each in exits if each.result.exit_code == _ODD_CODE}
        return ended | {each.result.command for each in skips if not each.counted and not each.result.passed}

    def _with_changed_lines(
        self, pattern: re.Pattern[str], other: Callable[[re.Match[str]], str]
    ) -> list[Results]:
        texts = {}
        for path, (before, after) in self._change.code.items():
            lines = after.split("\n")
            for place in compare(path, before, after).places:
                changed = slice(place.start - 1, place.end)
                lines[changed] = (pattern.sub(other, line) for line in lines[changed])
            if (text := "\n".join(lines)) != after:
                texts[path] = text
        return self._run(texts, "mutant", ()) if texts else []

    def _failing(self, texts: dict[str, str], purpose: str, tests: Collection[str]) -> set[str] | None:
        run = self._run(texts, purpose, tests)
        failed = {
            then.id: now
            for then, now in pairs(self._results, run)
            if then.outcome == "passed"
            and now
            and now.outcome == "failed"
            and (not tests or then.id in tests)
        }
        # A mutant that never ends has been noticed.
        hung = any(each.result.timed_out for each in run)
        noticed = {name for name, test in failed.items() if test.loads or hung}
        return noticed if noticed or not failed else None

    def _run(self, texts: dict[str, str], purpose: str, tests: Collection[str]) -> list[Results]:
        snapshot = self._workspace.with_texts(self._head, texts)
        # Only a mutant may loop for ever. Elsewhere a short limit would make a busy machine a verdict.
        seconds = 2 * self._one_run + 5 if purpose == "mutant" else None
        run = self._suite.on(snapshot, purpose, tests, seconds=seconds)
        self._spent += sum(each.result.seconds for each in run)
        return run
