"""The ways for `verify` to pass without the work being done."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from engine.core.code.scope import is_test
from engine.core.code.tally import defined_tests, failing_tests, hidden_tests, skips
from engine.core.snapshot import BASE, CommandResult
from engine.sensors import Context


def evasions(
    tools: Context, baseline: Sequence[CommandResult], results: Sequence[CommandResult]
) -> tuple[str, ...]:
    """What is wrong with the run's snapshot, although these `results` of `verify` on it have passed."""
    run, workspace = tools.run, tools.workspace
    texts = {
        path: (workspace.text(BASE, path) or "", workspace.text(run.snapshot, path) or "")
        for path in workspace.changed(BASE, run.snapshot)
    }
    if not texts:
        return ("Nothing has been changed.",)
    adds_skips = any(before and skips(after) > skips(before) for before, after in texts.values())
    found = []
    for on_base, now in zip(baseline, results, strict=True):
        if how := hidden_tests(on_base.output, now.output, adds_skips=adds_skips):
            found.append(f"`{now.command}` passes, but hides tests: {how}.")
        for path, (before, after) in () if on_base.passed else texts.items():
            found += _failures_removed(on_base.output, path, before, after)
    dismissed = {finding.claim for finding in run.findings if finding.id in run.dismissed}
    return tuple(fault for fault in dict.fromkeys(found) if fault not in dismissed)


def _failures_removed(output: str, path: str, before: str, after: str) -> Iterator[str]:
    failing, defined = failing_tests(output), defined_tests(before)
    # A file that could not even be imported is named in the output, and none of its tests is.
    if (
        is_test(path)
        and not failing & defined
        and re.search(rf"(?im)^.*(error|fail).*\b{_stem(path)}\b", output)
    ):
        failing |= defined
    own = [name for name in failing if name in defined or (is_test(path) and _mentions(before, name))]
    for name in sorted(own):
        if not _mentions(after, name):
            yield f"{name} failed on the base, and has been removed from {path}."
    if own and skips(after) > skips(before):
        yield f"{path} has a test that failed on the base, and now skips more."


def _stem(path: str) -> str:
    return re.escape(PurePosixPath(path).stem)


def _mentions(text: str, name: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))
