"""One cause, one entry: gathering tests by the changed line that they fail for, and by their error."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from engine.core.code.results import Test
from engine.core.proof.faults import ChangedBehaviour, Fault, FaultKind, Skipped
from engine.core.proof.observations import History, Suspect, ids_of
from engine.core.title import first_line

_SKIPPED_NAMED = 5
_PARTICULARS = re.compile(r"""'[^']*'|"[^"]*"|0x[0-9a-f]+|-?\d+(\.\d+)?""")
_VARYING = re.compile(r"0x[0-9a-f]+|/tmp/\S+|(?<=:)\d+\b|(?<=line )\d+|\d+(\.\d+)? ?m?s\b")

Suspects = Mapping[str, Suspect]


def gist(error: str) -> str:
    """An error without its particular values, so that `3 != 2` and `5 != 4` count as one."""
    return _PARTICULARS.sub("", first_line(error))


def is_same_error(one: str, other: str) -> bool:
    """Whether two errors differ only in what varies between runs, such as addresses and line numbers."""
    # When many tests fail, a report keeps only the start of each error.
    first, second = (_VARYING.sub("", first_line(error[:100])) for error in (one, other))
    return first == second


def faults(kind: FaultKind, histories: Iterable[History], suspects: Suspects) -> Iterator[Fault]:
    for group in _by_cause(histories, suspects, _failure):
        first, suspect = group[0], _suspect(group[0], suspects)
        failure = _failure(first)
        yield Fault(
            kind=kind,
            tests=ids_of(group),
            errors=_errors(group),
            path=suspect.place.path if suspect else (failure or first.test).file,
            line=suspect.place.line if suspect else None,
            command=first.command,
            output=failure.message if failure else "",
        )


def changed_behaviour(histories: Iterable[History], suspects: Suspects) -> Iterator[ChangedBehaviour]:
    for group in _by_cause(histories, suspects, lambda history: history.old_on_new):
        first, suspect = group[0], _suspect(group[0], suspects)
        assert first.old_on_new
        yield ChangedBehaviour(
            tests=ids_of(group),
            error=first.old_on_new.message,
            path=suspect.place.path if suspect else None,
            line=suspect.place.line if suspect else None,
            command=first.command,
            removed_name=first.removed_name,
        )


def skipped(tests: Iterable[Test]) -> list[Skipped]:
    """By their reason, the commonest first."""
    by_reason: dict[str, set[str]] = {}
    for test in tests:
        if test.outcome == "skipped":
            by_reason.setdefault(first_line(test.message), set()).add(test.id)
    found = (
        Skipped(reason=reason, count=len(ids), tests=tuple(sorted(ids)[:_SKIPPED_NAMED]))
        for reason, ids in by_reason.items()
    )
    return sorted(found, key=lambda each: (-each.count, each.reason))


def _by_cause(
    histories: Iterable[History], suspects: Suspects, failure_of: Callable[[History], Test | None]
) -> list[list[History]]:
    """The largest group first. Tests that undoing one line mends have one cause, whatever their errors."""
    groups: dict[object, list[History]] = {}
    for history in sorted(histories, key=lambda each: each.test.id):
        suspect, failure = _suspect(history, suspects), failure_of(history)
        if history.removed_name:
            cause: object = history.removed_name
        elif suspect and suspect.confirmed:
            cause = suspect
        else:
            cause = (suspect, gist(failure.message) if failure else None)
        # A command that reports no tests, such as a linter, has output of its own to show.
        whole_command = history.command if history.test.id == history.command else None
        groups.setdefault((cause, whole_command), []).append(history)
    return sorted(groups.values(), key=len, reverse=True)


def _failure(history: History) -> Test | None:
    """How the test fails on the new code: as the change leaves it, or else as the base wrote it."""
    return next((t for t in (history.change, history.old_on_new) if t and t.outcome == "failed"), None)


def _errors(group: Sequence[History]) -> tuple[str, ...]:
    by_id = {each.test.id: failure.message if (failure := _failure(each)) else "" for each in group}
    return tuple(first_line(by_id[name])[:200] for name in sorted(by_id))


def _suspect(history: History, suspects: Suspects) -> Suspect | None:
    return next((suspects[name] for name in sorted(history.ids) if name in suspects), None)
