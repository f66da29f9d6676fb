"""Changing the user's checkout wholly or not at all, one process at a time.

A record of every step is put in `applying/`, in the home, before the first file is touched. Moving it to
`applied/` is what makes the change count. A record that is found in `applying/` is taken back.
"""

import fcntl
import json
import logging
import os
from base64 import b64decode, b64encode
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from engine.core.frozen import digest
from engine.delivery.merge import Replacement, merge_into
from engine.delivery.writing import Rights, prune, remove_staged, rights_of, write_all
from engine.errors import EngineError
from engine.files.entries import File, folders_of, remove
from engine.files.locks import flock

_STUCK = "An apply or undo was cut short, and cannot be taken back yet"


@dataclass(frozen=True)
class UndoRecord:
    """What was done to a checkout, and all that is needed to take it back."""

    root: Path
    steps: Mapping[str, Replacement] = field(default_factory=dict)
    rights: Mapping[str, Rights] = field(default_factory=dict)
    """Those that the files had before."""
    folders: frozenset[str] = frozenset()
    """Those above the files that were there before."""

    @staticmethod
    def of(root: Path, steps: Mapping[str, Replacement]) -> "UndoRecord":
        folders = frozenset(folder for folder in folders_of(steps) if (root / folder).is_dir())
        return UndoRecord(root, steps, rights_of(root, steps), folders)

    def then(self, later: "UndoRecord") -> "UndoRecord":
        folders = self.folders | (later.folders - folders_of(self.steps))
        return UndoRecord(later.root, {**self.steps, **later.steps}, {**self.rights, **later.rights}, folders)

    @property
    def reverse(self) -> dict[str, Replacement]:
        return {path: Replacement(after, before) for path, (before, after) in self.steps.items()}


class Journal:
    """One run's changes to the checkout. To be used within `locked`."""

    def __init__(self, home: Path, name: str) -> None:
        self.scratch = scratch_folder(home)
        self._pending = home / "applying" / f"{name}.json"
        self._settled = home / "applied" / f"{name}.json"
        self._prefix = f".engine-{name}-"

    @staticmethod
    def of(home: Path, run_id: str) -> "Journal":
        return Journal(home, digest(run_id)[:16])

    def applied(self) -> UndoRecord | None:
        """What the checkout holds of the run."""
        return _read(self._settled, "applied") if self._settled.exists() else None

    @property
    def in_force(self) -> bool:
        """Whether the run was applied, and not undone."""
        return self._settled.exists()

    def forget(self) -> None:
        self._settled.unlink(missing_ok=True)

    def apply(self, root: Path, steps: Mapping[str, Replacement]) -> None:
        if steps:
            doing = UndoRecord.of(root, steps)
            self._commit(doing, UndoRecord(root), applied=(self.applied() or UndoRecord(root)).then(doing))

    def undo(self, applied: UndoRecord, steps: Mapping[str, Replacement]) -> None:
        self._commit(UndoRecord.of(applied.root, steps), applied, applied=None)
        self._settled.unlink()

    def roll_back(self) -> None:
        """Edits that the user has made since the interruption are kept."""
        doing = _read(self._pending, "doing")
        if doing and doing.root.is_dir():
            with _locked_checkout(doing.root):
                remove_staged(doing.root, doing.steps, self._prefix)
                steps, conflicts = merge_into(doing.root, doing.reverse, self.scratch)
                self._write(steps, doing)
                prune(doing.root, doing.steps, keep=doing.folders)
                self._pending.unlink()
            _warn(f"An apply or undo in {doing.root} was cut short, and has been taken back.")
            if conflicts:
                _warn(f"Edited since, and so left as they are: {', '.join(map(repr, conflicts))}.")

    def _commit(self, doing: UndoRecord, former: UndoRecord, *, applied: UndoRecord | None) -> None:
        if self._pending.exists():
            raise EngineError(f"An earlier apply or undo in {doing.root} has yet to be taken back.")
        draft = self.scratch / "record"
        with draft.open("w", encoding="ascii") as file:
            json.dump({"doing": _encoded(doing), "applied": applied and _encoded(applied)}, file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._pending)
        self._write(doing.steps, former)
        self._pending.replace(self._settled)

    def _write(self, steps: Mapping[str, Replacement], former: UndoRecord) -> None:
        write_all(
            former.root, {path: step.after for path, step in steps.items()}, self._prefix, former.rights
        )
        prune(former.root, [path for path, step in steps.items() if not step.after], keep=former.folders)


def scratch_folder(home: Path) -> Path:
    """For temporary files within `locked`. Unlike the system's, it is emptied after a kill."""
    return home / "applying/scratch"


@contextmanager
def locked(home: Path, root: Path | None = None) -> Iterator[None]:
    """Holds the home's records and the checkout. What is unfinished, before or after, is taken back."""
    with _locked_home(home, fcntl.LOCK_EX):
        _roll_back_all(home)
        with _locked_checkout(root) if root else ExitStack():
            yield


def recover(home: Path) -> None:
    """Takes back each apply or undo that was killed. If another is under way, that one sees to it."""
    try:
        with suppress(BlockingIOError), _locked_home(home, fcntl.LOCK_EX | fcntl.LOCK_NB):
            pass
    except OSError as error:
        _warn(f"{_STUCK}: {error}")


@contextmanager
def _locked_home(home: Path, kind: int) -> Iterator[None]:
    # Private, because records hold the user's files.
    (home / "applied").mkdir(mode=0o700, parents=True, exist_ok=True)
    with flock(home / "applied", kind):
        try:
            for folder in (home / "applying", scratch_folder(home)):
                folder.mkdir(mode=0o700, exist_ok=True)
            yield
        finally:
            _roll_back_all(home)
            remove(scratch_folder(home))
            with suppress(OSError):
                (home / "applying").rmdir()


def _warn(text: str) -> None:
    logging.getLogger(__name__).warning(text)


def _roll_back_all(home: Path) -> None:
    for pending in sorted((home / "applying").glob("*.json")):
        try:
            Journal(home, pending.stem).roll_back()
        except (OSError, EngineError) as error:  # It must not stop work on other checkouts.
            _warn(f"{_STUCK}: {error}")


@contextmanager
def _locked_checkout(root: Path) -> Iterator[None]:
    """The folder itself is the lock, which leaves no file and holds for every home.

    Those above it are shared, so that an apply to a monorepo and one to its subfolder take turns too.
    """
    with ExitStack() as stack:
        for folder in reversed(root.parents):
            with suppress(PermissionError):
                stack.enter_context(flock(folder, fcntl.LOCK_SH))
        stack.enter_context(flock(root, fcntl.LOCK_EX))
        yield


def _encoded(record: UndoRecord) -> dict[str, object]:
    steps = {
        path: [file and (file.mode, b64encode(file.data).decode()) for file in step]
        for path, step in record.steps.items()
    }
    return {"root": str(record.root), "steps": steps, "rights": record.rights, "folders": [*record.folders]}


def _read(place: Path, part: str) -> UndoRecord | None:
    try:
        if (stored := json.loads(place.read_bytes())[part]) is None:
            return None
        steps = {
            path: Replacement(*(file and File(file[0], b64decode(file[1])) for file in step))
            for path, step in stored["steps"].items()
        }
        rights = {path: Rights(*each) for path, each in stored["rights"].items()}
        return UndoRecord(Path(stored["root"]), steps, rights, frozenset(stored["folders"]))
    except (ValueError, KeyError, TypeError) as error:
        raise EngineError(f"The record {place} is damaged. Check your checkout, and delete it.") from error
