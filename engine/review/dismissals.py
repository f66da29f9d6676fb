"""The lists of findings that are not raised again: the team's on the base branch, and the user's own.

Each line of a list starts with a finding's id. The reviewed branch can write to neither list.
"""

import fcntl
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from engine.core.branch_review.run import ReviewRun
from engine.core.dismissal import Dismissal
from engine.core.fingerprint import LENGTH, fingerprint, hides
from engine.core.frozen import digest
from engine.core.probe.ledger import Finding
from engine.core.run import Run
from engine.errors import InputError
from engine.files.locks import flock
from engine.files.rewrite import write_whole
from engine.files.text import printable, read_text, split_lines, text_of
from engine.review.outcome import as_review, review_of
from engine.review.problems import place_of
from engine.review.revisions import repository_around
from engine.snapshots.git import Repository

SHARED = ".engine-dismissed"


def dismissals_for(repository: Repository, base_tip: str, home: Path) -> tuple[Dismissal, ...]:
    """Both lists. The base's tip counts, and not the merge base, so that a dismissal needs no rebase."""
    name = f"{SHARED} on the base"
    shared = _parse(text_of(repository.ask("cat-file", "blob", f"{base_tip}:{SHARED}"), name), name)
    return (*(each.but(shared=True) for each in shared), *_read(own_list(repository, home)))


def with_present_dismissals(run: Run, home: Path) -> Run:
    """A review is dismissed from after it has ended, so every view must look at the user's list again."""
    if not (isinstance(run, ReviewRun) and run.base):
        return run
    try:
        own = _read(_list_for_folder(run.base.path, home))
    except InputError:
        return run  # The repository is gone, or the list is damaged, which the next review will report.
    return run.but(dismissals=(*shared_dismissals(run), *own))


def shared_dismissals(run: Run) -> list[Dismissal]:
    """Those that a review took from the team's list."""
    return [each for each in as_review(run).dismissals if each.shared]


def dismiss(run: Run, names: Sequence[str], home: Path) -> list[str]:
    """Adds findings of a review to the user's list, unless they are there, and returns their lines."""
    path = _list_for_review(run, home)
    lines = {fingerprint(finding): _line(finding) for name in names for finding in _findings(run, name)}
    with _editing(path) as kept:
        listed = {each.id for each in _read(path)}
        kept += (line for name, line in lines.items() if name not in listed)
    return list(lines.values())


def undo_dismissal(run: Run, names: Sequence[str], home: Path) -> list[str]:
    """Takes findings, or lines by their own id, out of the user's list. Returns the lines that it removed."""
    path = _list_for_review(run, home)
    with _editing(path) as kept:
        listed = [*shared_dismissals(run), *_read(path)]
        undone = {each.id for name in names for each in _own_lines_for(run, name, listed)}
        removed = [line for line in kept if line.strip()[:LENGTH] in undone]
        kept[:] = [line for line in kept if line not in removed]
    return removed


def last_changed(home: Path) -> int:
    """When the user last dismissed something, or undid that, in any repository."""
    return max((path.stat().st_mtime_ns for path in home.glob("dismissed/*.txt")), default=0)


def own_list(repository: Repository, home: Path) -> Path:
    """One for all work trees of a repository."""
    shared = repository.top / (repository.line("rev-parse", "--git-common-dir") or ".git")
    return home / "dismissed" / f"{digest(shared.resolve())}.txt"


@lru_cache(maxsize=256)  # The list of runs asks for every review, and would start git each time.
def _list_for_folder(folder: str, home: Path) -> Path:
    return own_list(repository_around(folder), home)


def _list_for_review(run: Run, home: Path) -> Path:
    if not (isinstance(run, ReviewRun) and run.base):
        raise InputError(
            f"Run {run.id} is not a review. For a blocked run: engine resume {run.id} --dismiss ID"
        )
    return _list_for_folder(run.base.path, home)


def _findings(run: Run, name: str) -> list[Finding]:
    """Those that a name stands for. A problem's id stands for all the findings that were merged into it."""
    review = review_of(run)
    assert review
    ids = next((problem.ids for problem in review.entries if problem.id == name), (name,))
    if found := [f for f in run.findings if f.mark != "pass" and (f.id == name or fingerprint(f) in ids)]:
        return found
    if any(problem.id == name for problem in review.problems):
        raise InputError(
            f"{name} is about untested lines, which cannot be dismissed. Test them, or leave out --fail-on."
        )
    still_open = ", ".join(problem.id for problem in review.problems) or "none"
    raise InputError(f"Review {run.id} has no finding {name}. Open: {still_open}.")


def _line(finding: Finding) -> str:
    """A model's claim is noted with its file, so that the next critic of that file can be told of it."""
    is_a_models = finding.fingerprint and finding.basis != "detector"
    note = f"{path}: {finding.claim}" if is_a_models and (path := place_of(finding)) else finding.claim
    return printable(f"{fingerprint(finding)}  {' '.join(note.split())}")


def _own_lines_for(run: Run, name: str, listed: Sequence[Dismissal]) -> list[Dismissal]:
    lines = [each for each in listed if each.id == name]
    if not lines or any(fingerprint(finding) == name for finding in run.findings):
        lines = [each for each in listed if any(hides(each, finding) for finding in _findings(run, name))]
    if not lines:
        raise InputError(f"{name} is not dismissed, so there is nothing to undo.")
    if own := [each for each in lines if not each.shared]:
        return own
    raise InputError(
        f"{name} is dismissed for the whole team. Delete the line that starts with {lines[0].id} "
        f"from {SHARED} on the base branch, and review again."
    )


@contextmanager
def _editing(path: Path) -> Iterator[list[str]]:
    """The lines of the user's list, which are saved afterwards. Two editors take turns."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with flock(path.parent, fcntl.LOCK_EX):
        lines = split_lines(read_text(path)) if path.exists() else []
        yield lines
        write_whole(path, "".join(f"{line}\n" for line in lines).encode())


def _read(path: Path) -> list[Dismissal]:
    return _parse(read_text(path), str(path)) if path.exists() else []


def _parse(text: str, name: str) -> list[Dismissal]:
    found = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if not line or line.startswith("#"):
            continue
        if not (parts := re.fullmatch(rf"([0-9a-f]{{{LENGTH}}})(?:(?:\s+|(?=#))(.*))?", line)):
            raise InputError(f"{name}, line {number}: start with a finding's id, or with # for a comment.")
        found.append(Dismissal(id=parts[1], note=parts[2] or ""))
    return found
