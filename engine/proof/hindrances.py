"""Finding the causes on the engine's side for which the tests could not have shown a problem."""

import posixpath
from collections.abc import Collection, Iterable, Iterator, Sequence

from engine.core.code.comparison import Results, is_named
from engine.core.code.diffs import is_prose
from engine.core.code.results import Test
from engine.core.probe.reproduction import cannot_run
from engine.core.proof.fates import Fate, fate_of, with_fate
from engine.core.proof.hindrances import Hindrance, HindranceKind
from engine.core.snapshot import BASE
from engine.proof.context import Context
from engine.proof.experiments import Experiments
from engine.proof.reach import knocked_out, unobserved_files
from engine.proof.trial import Trial
from engine.proof.withheld import withheld
from engine.proof.withheld_guesses import wrong_guesses

_NATIVE_SOURCES = (".c", ".cc", ".cpp", ".h", ".hpp", ".pyx", ".pxd", ".rs", ".go", ".zig", ".f90")
_SCRIPT_SOURCES = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs", ".vue", ".svelte")
_BUILT_FROM = {
    **dict.fromkeys((".so", ".pyd", ".dylib", ".node", ".wasm"), _NATIVE_SOURCES),
    **dict.fromkeys((".js", ".mjs", ".cjs"), _SCRIPT_SOURCES),
    **dict.fromkeys((".c", ".cpp"), (".pyx", ".pxd", ".pxi")),
    ".py": (".proto",),
}
"""For each kind of file that tests or builds use, the kinds of source that it may have been built from."""
_PACKAGE_FOLDERS = ("site-packages", "dist-packages", "node_modules")


def hindrances(trial: Trial, *, or_newly_failing: bool = False, or_guesses: bool = False) -> list[Hindrance]:
    """With `or_newly_failing`, the tests that fail only on the change are looked into as well.

    With `or_guesses`, so is whether the engine has guessed the project's commands wrongly.
    """
    tools, results = trial.suite.tools, trial.seen.results
    found = [*_stand_ins(trial)] or [*_suspected_build(trial)]
    if slow := [each.result.command for each in results if each.result.timed_out]:
        found.append(Hindrance(kind="out_of_time", names=tuple(slow)))
    new = (Fate.NEW_AND_FAILS, Fate.REGRESSION) if or_newly_failing else ()
    newly_failing = {each.change.id for each in with_fate(trial.seen.histories, *new) if each.change}
    if or_guesses:
        found += wrong_guesses(tools, _saying_nothing(trial, (Fate.RED_ON_BOTH,)), results)
    return found + withheld(tools, _saying_nothing(trial, (Fate.RED_ON_BOTH, *new)), results, newly_failing)


def hindrances_on_the_base(tools: Context, on_base: Sequence[Results]) -> list[Hindrance]:
    """For a code run that has yet to change anything, so that it blocks before any model is paid."""
    if tools.run.snapshot != BASE:
        return []
    not_passing = (test for each in on_base for test in each.tests.values() if test.outcome != "passed")
    return withheld(tools, _unexplained(tools, on_base, not_passing), on_base)


def _stand_ins(trial: Trial) -> Iterator[Hindrance]:
    """On the base they matter too: a build of the branch makes the base fail as the branch does."""
    recorded = (each.reach for each in (*trial.seen.results, *trial.base.results) if each.reach)
    loaded: dict[HindranceKind, set[str]] = {}
    for stand_in in (each for reach in recorded for each in reach.stand_ins):
        is_installed = not set(stand_in.loaded.split("/")).isdisjoint(_PACKAGE_FOLDERS)
        loaded.setdefault("installed_copy" if is_installed else "stale_build", set()).add(stand_in.loaded)
    return (Hindrance(kind=kind, names=tuple(sorted(names))) for kind, names in loaded.items())


def _suspected_build(trial: Trial) -> Iterator[Hindrance]:
    """The tests or the `build` use ignored files, and do not need the changed source of such a file."""
    tools, reach = trial.suite.tools, trial.seen.reach
    recorded = [each.reach for each in trial.seen.results if each.reach]
    loaded = {path for each in recorded for path in each.loaded}
    unseen = [path for path in trial.change.runnable if path not in loaded and not reach.reaching(path)]
    if not unseen:
        return
    if tools.run.task.build:
        ignored = tools.workspace.borrowed_by_the_build()
    else:
        ignored = sorted({path for each in recorded for path in each.ignored})
    sources = [path for path in unseen if _built_from(path, ignored)]
    experiments = Experiments(trial.suite, trial.change, trial.seen.results)
    reach = knocked_out(experiments, reach, [path for path in unobserved_files(reach) if path in sources])
    # If knocking a file out stops the command before any test runs, then the command itself builds it.
    unknown = unobserved_files(reach)
    unused = [path for path in sources if path not in unknown and not reach.reaching(path)]
    if builds := sorted({build for path in unused for build in _built_from(path, ignored)}):
        yield Hindrance(kind="stale_build", names=tuple(builds))


def _built_from(source: str, ignored: Collection[str]) -> list[str]:
    return [path for path in ignored if source.endswith(_BUILT_FROM.get(posixpath.splitext(path)[1], ()))]


def _saying_nothing(trial: Trial, fates: Collection[Fate]) -> list[Test]:
    """The tests that are skipped or have one of these fates, unless the change is only prose."""
    if all(map(is_prose, trial.change.texts)) and not trial.change.goes_beyond_places:
        return []
    red = (each.change for each in trial.seen.histories if fate_of(each) in fates)
    skipped = (t for each in trial.seen.results for t in each.tests.values() if t.outcome == "skipped")
    return _unexplained(trial.suite.tools, trial.seen.results, filter(None, (*red, *skipped)))


def _unexplained(tools: Context, run: Sequence[Results], tests: Iterable[Test]) -> list[Test]:
    # A program that is missing has asked for nothing, and blocks the run with a remedy of its own.
    missing = (each.result.command for each in run if cannot_run(each.result))
    known = (*tools.run.task.known_failures, *missing)
    return [test for test in tests if not is_named(known, test.id)]
