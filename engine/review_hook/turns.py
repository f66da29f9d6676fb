"""What the review hook remembers between an agent's events.

Each checkout has a folder under ENGINE_HOME, with the recorded trees and a file for each agent's turn.
"""

import fcntl
import json
import os
import shutil
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from hashlib import sha256
from pathlib import Path

from engine.files.locks import flock
from engine.files.rewrite import write_whole
from engine.hook.passes import engine_home
from engine.review_hook.messages import Findings
from engine.review_hook.trees import Moment, Trees, WorkingCopy

KEPT_SECONDS = 24 * 3600
"""A turn is forgotten when its agent has been silent for this long."""


@dataclass
class Turn:
    """An agent's work in one checkout, from the user's prompt until the agent is allowed to stop."""

    session: str
    """The host's name and its id for the conversation, with a space between them."""
    project: str
    """The folder to review. In a repository of several projects, it may lie below the top."""
    start: Moment
    last_seen: str
    """The working tree at the agent's latest event."""
    dismissals: list[str] = field(default_factory=list)
    """The ids that the user had dismissed at the prompt."""
    prompts: list[str] = field(default_factory=list)
    """Kept only if a model is to review the change against them."""
    own_files: list[str] = field(default_factory=list)
    files_of_others: list[str] = field(default_factory=list)
    """Changed by another agent's tools, or by the user while this agent was waiting for a prompt."""
    times_sent_back: int = 0
    reviewed_tree: str | None = None
    """The working tree at the latest stop, unless the agent has run something since."""
    findings: Findings = field(default_factory=Findings)
    """What the review of that tree found."""
    finished: bool = False
    last_event: float = field(default_factory=time.time)

    @property
    def host(self) -> str:
        return self.session.partition(" ")[0]

    @property
    def edited_only_by_others(self) -> set[str]:
        return set(self.files_of_others) - set(self.own_files)


class Records:
    """The turns of all agents in one checkout. They may be read and changed only while `locked`."""

    def __init__(self, checkout: WorkingCopy) -> None:
        self.folder = _root() / _file_name(str(checkout.top))
        self.trees = Trees(checkout, self.folder)

    @contextmanager
    def locked(self) -> Iterator[None]:
        for folder in (Path(engine_home()), _root(), self.folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with flock(self.folder, fcntl.LOCK_EX):
            yield

    def turns(self) -> list[Turn]:
        return [turn for path in self.folder.glob("*.json") if (turn := _read(path))]

    def turn_of(self, session: str) -> Turn | None:
        return _read(self._path(session))

    def save(self, turn: Turn) -> None:
        write_whole(self._path(turn.session), json.dumps(asdict(turn)).encode(), 0o600)

    def forget(self, session: str) -> None:
        self._path(session).unlink(missing_ok=True)

    def begin(self, session: str, project: Path) -> Turn:
        now, _ = self._look()
        return Turn(session, str(project), start=now, last_seen=now.tree)

    def claim_changes(self, turn: Turn, only: Collection[Path] = ()) -> tuple[Moment, list[str]]:
        """Counts the files that have changed since any agent's last event as this turn's own.

        With `only`, changes to other files are left for whoever reports next, such as another agent whose
        command is still running.
        """
        now, changed = self._look(only)
        turn.own_files = sorted({*turn.own_files, *changed})
        turn.last_seen, turn.last_event = now.tree, time.time()
        return now, changed

    def disown_changes(self, turn: Turn) -> None:
        """Counts the files that have changed since this turn's last event as someone else's."""
        now, _ = self._look()
        changed = self.trees.differences(turn.last_seen, now.tree)
        turn.files_of_others, turn.last_seen = sorted({*turn.files_of_others, *changed}), now.tree

    def tell_others(self, author: Turn, changed: list[str]) -> None:
        for turn in self.turns() if changed else ():
            if turn.session != author.session:
                turn.files_of_others = sorted({*turn.files_of_others, *changed})
                self.save(turn)

    def clear_old_trees(self) -> None:
        """Deletes the recorded trees, at most once a day, and only if no agent is in the middle of a turn."""
        marker = self.folder / "cleared"
        if not _is_recent(marker) and all(turn.finished for turn in self.turns()):
            for path in self.folder.iterdir():
                if path.is_dir():
                    shutil.rmtree(path)
                else:
                    path.unlink()
            marker.touch()

    def _look(self, only: Collection[Path] = ()) -> tuple[Moment, list[str]]:
        """Records the working tree, and returns the files that have changed since the last record."""
        now, path = self.trees.now(), self.folder / "last-seen"
        last_seen = path.read_text() if path.exists() else now.tree
        write_whole(path, now.tree.encode(), 0o600)  # First, so that a record that is lost fails only once.
        changed = {name: new for name, (_, new) in self.trees.differences(last_seen, now.tree).items()}
        if only:
            changed = {name: version for name, version in changed.items() if self.trees.top / name in only}
            write_whole(path, self.trees.edited(last_seen, changed).encode(), 0o600)
        return now, list(changed)

    def _path(self, session: str) -> Path:
        return self.folder / f"{_file_name(session)}.json"


def turns_of(session: str) -> list[Turn]:
    """The session's turns in all checkouts, the latest first."""
    found = [turn for path in _root().glob(f"*/{_file_name(session)}.json") if (turn := _read(path))]
    return sorted(found, key=lambda turn: turn.last_event, reverse=True)


def forget_unused_checkouts() -> None:
    for folder in _root().glob("*"):
        if not _is_recent(folder):
            shutil.rmtree(folder, ignore_errors=True)


def _root() -> Path:
    return Path(engine_home(), "review-hook")


def _file_name(text: str) -> str:
    return sha256(os.fsencode(text)).hexdigest()[:24]


def _is_recent(path: Path) -> bool:
    with suppress(FileNotFoundError):
        return time.time() - path.stat().st_mtime < KEPT_SECONDS
    return False


def _read(path: Path) -> Turn | None:
    """A damaged file counts as no turn, so that the next prompt replaces it."""
    with suppress(FileNotFoundError, KeyError, TypeError, ValueError):
        fields = json.loads(path.read_bytes())
        turn = Turn(**fields | {"start": Moment(*fields["start"]), "findings": Findings(*fields["findings"])})
        return turn if time.time() - turn.last_event < KEPT_SECONDS else None
    return None
