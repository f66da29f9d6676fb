"""Each test's history: on the base, on the change, and as the base wrote it on the new code."""

import re
from collections.abc import Collection, Iterator, Sequence

from engine.core.code.comparison import NeverRan, Results, having
from engine.core.code.results import MESSAGE_CHARACTERS, Test
from engine.core.proof.observations import History
from engine.core.proof.successors import body_of, family, successors
from engine.proof import mishaps, reruns
from engine.proof.base_results import BaseResults
from engine.proof.change import Change
from engine.proof.suite import Suite, narrowed_to

_OVERRIDE = re.compile(r"""\bdef (\w+)|(\w+) *(?::|=(?!=)|\(.*\) *\{$)|["'.](\w+)["'] *[,)]""", re.MULTILINE)
"""A name that a test defines, assigns, gives as a key or patches."""


def paired(change: Change, base: BaseResults, on_change: Sequence[Results]) -> list[History]:
    """Every test that was run on the base or is new. So far, `old_on_new` is only the change's own result."""
    if not base.results:
        return []
    return [
        history
        for then, now in zip(base.results, on_change, strict=True)
        for history in _of_one_command(change, then, now, base.is_whole)
    ]


def _of_one_command(change: Change, then: Results, now: Results, is_whole: bool) -> Iterator[History]:
    command = now.result.command
    if not now.counted and not then.counted:
        yield History(command, then.get(command), now.get(command), now.get(command))
        return
    old = list(then.tests.values()) if then.counted else []
    # An entry for a file that does not load stands for the file's tests, which have histories of their own.
    others = [test for test in now.tests.values() if now.counted and test.id not in then.tests]
    others = [test for test in others if test.loads or not then.has_tests_under(test.id)]
    new = [test for test in others if is_whole or change.touches(test)]
    gone = [test for test in old if not now.get(test.id)]
    texts = {path: change.texts[path] for path in change.test_files}
    replaced = successors(gone, new, texts) if texts else {}
    families = {family(name) for name in having("passed", [now])}
    for test in old:
        same_id = now.get(test.id)
        yield History(
            command, test, same_id or replaced.get(test.id), same_id, has_sibling=family(test.id) in families
        )
    taken = {test.id for test in replaced.values()}
    for test in new:
        if test.id not in taken:
            # Its file may not have loaded on the base, or the base's run may have stopped before it.
            before = then.get(test.id)
            if not (before or test.loads or test.file in change.test_files):
                # A file of the base that holds no tests, such as conftest.py, loaded there and does not now.
                yield History(command, test._replace(outcome="passed", message=""), test, test)
                continue
            was_red = before and before.outcome == "failed" and not _is_in_a_new_file(change, test)
            yield History(command, before if was_red else None, test, test if was_red else None)


def _is_in_a_new_file(change: Change, test: Test) -> bool:
    return test.file in change.texts and change.texts[test.file or ""][0] is None


def with_old_tests_run(
    suite: Suite, change: Change, histories: Sequence[History], files: Collection[str], *, all_of_them: bool
) -> tuple[list[History], list[Results]]:
    """Runs the base's tests on the new code, wherever the change's edits to the tests may matter.

    `files` are the changed test files whose tests have run on the base.
    """
    holders = {test.file for each in histories for test in (each.base, each.change) if test}
    shared = [path for path in change.test_files if path not in holders]
    # A new sample or expected output cannot alter the tests that were there.
    all_of_them |= any(
        change.texts[path][0] is not None or change.is_program(path) or path in change.settings
        for path in shared
    )
    due = {
        history.base.id
        for history in histories
        if history.base and _needs_an_answer(change, history, all_of_them)
    }
    if not (change.test_files and due):
        return list(histories), []
    snapshot = change.with_old_tests()
    only = () if all_of_them else narrowed_to(files, due)
    watch = change.watched_under_old_tests
    first = suite.on(snapshot, "the base's own tests", only, watch=watch)
    run = mishaps.get_past(suite, snapshot, first, only, watch=watch).results
    was_green = {each.base.id for each in histories if each.base and each.base.outcome == "passed"}
    by_chance = reruns.flaky(suite, snapshot, run, due & was_green)
    by_command = {each.result.command: each for each in run}

    def answered(history: History) -> History:
        if not history.base or history.base.id not in due:
            return history
        if history.base.id in by_chance:
            return history._replace(old_on_new=history.base)
        seen = by_command[history.command].get(history.base.id)
        if isinstance(seen, NeverRan):
            seen = seen._replace(message=_why_it_stopped(by_command[history.command]))
        name = _removed_name(change, history.base, seen) if seen and seen.outcome == "failed" else None
        return history._replace(old_on_new=seen, removed_name=name)

    return list(map(answered, histories)), run


def soon_run_old_tests(suite: Suite, change: Change, files: Collection[str], *, all_of_them: bool) -> None:
    """Starts the run that `with_old_tests_run` will most likely need."""
    if (change.test_files and all_of_them) or (files and not change.settings):
        only = () if all_of_them else files
        suite.soon_on(change.with_old_tests(), only, watch=change.watched_under_old_tests)


def _needs_an_answer(change: Change, history: History, all_of_them: bool) -> bool:
    base, now = history.base, history.change
    if not base or base.outcome == "skipped" or (now and (now.id, now.outcome) == (base.id, "failed")):
        return False
    is_as_before = now and (now.id, now.outcome) == (base.id, base.outcome)
    return all_of_them or not is_as_before or base.file in change.test_files


def _why_it_stopped(results: Results) -> str:
    not_loading = (test.message for test in results.tests.values() if results.counted and not test.loads)
    return next(not_loading, None) or results.result.output.strip()[-MESSAGE_CHARACTERS:]


def _removed_name(change: Change, test: Test, failure: Test) -> str | None:
    """The last one in the error, since `module 'calc' has no attribute 'half'` is about `half`.

    A test that overrides a removed function fails with no word of it, so the test's own text counts too.
    """
    in_error: list[str] = re.findall(r"[\w-]+", failure.message) + re.findall(r"\w+", failure.message)
    if name := next((word for word in reversed(in_error) if word in change.removed_names), None):
        return name
    body = body_of(test.id, change.texts.get(test.file or "", ("", ""))[0] or "")
    overridden = ("".join(groups) for groups in _OVERRIDE.findall(body))
    return next((name for name in overridden if name in change.removed_functions), None)
