"""A snapshot is the base plus a manifest of changes, and the manifest's hash is its id.

`file` gives the real bytes. `text`, and the blobs that are stored, have a placeholder for each credential.
"""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from engine.causes import Cause
from engine.core import credentials
from engine.core.ports import Blobs
from engine.core.snapshot import BASE, SnapshotId
from engine.errors import Halt
from engine.files.entries import LINK, Entry, File, check_paths, folders_of
from engine.files.secrets import is_secret
from engine.files.text import Decoded, decode
from engine.snapshots.credentials import Values, rewritten, values_in, values_in_text
from engine.snapshots.ignore import IgnoreRules, decode_patterns
from engine.snapshots.stored import StoredBase

_CREDENTIAL_IS_ELSEWHERE = "\nThat file holds a credential, which never leaves the host that read it."


class Change(NamedTuple):
    mode: str
    oid: str
    blob: str
    hidden: str = ""
    """The placeholders that stand in the blob for the user's credentials, with spaces between them."""


class UnknownPlaceholder(Exception):
    """A file would keep a placeholder in place of a value."""

    def __init__(self, path: str, name: str) -> None:
        super().__init__(
            f"{path} would hold {name}, which stands for no credential in the repository. Copy a placeholder "
            "whole and unchanged. For any other credential, read it from the environment, or make one up."
        )


class Snapshot:
    def __init__(
        self,
        base: StoredBase,
        blobs: Blobs,
        snapshot: SnapshotId,
        is_generated: Callable[[str], bool] = lambda _: False,
    ) -> None:
        self.is_generated = is_generated
        self.base = base
        self.id = snapshot
        self._blobs = blobs
        self._read: dict[str, File] = {}
        manifest = {} if snapshot == BASE else json.loads(blobs.get(snapshot))
        self.changes: dict[str, Change | None] = {
            path: Change(*change) if change else None for path, change in manifest.items()
        }
        check_paths({path for path, change in self.changes.items() if change})
        check_paths({path for path, change in self.changes.items() if not change})

    def of_base(self) -> "Snapshot":
        return Snapshot(self.base, self._blobs, BASE, self.is_generated)

    def entry(self, path: str) -> Entry | None:
        if path not in self.changes:
            return self.base.entries.get(path)
        change = self.changes[path]
        return Entry(change.mode, change.oid) if change else None

    def file(self, path: str) -> File | None:
        if path not in self.changes:
            return self.base.file(path)
        if (change := self.changes[path]) and path not in self._read:
            self._read[path] = self._rebuilt(path, change)
        return self._read.get(path)

    def _rebuilt(self, path: str, change: Change) -> File:
        stored = File(change.mode, self._blobs.get(change.blob))
        if not (names := change.hidden.split()):
            return stored
        values = self.base.credentials.look_up(names, {}, path)
        file = rewritten(stored, lambda text: credentials.restore(text, values))
        if file.entry.oid != change.oid:
            raise Halt(Cause.BASE_MISSING, path=path, errors=_CREDENTIAL_IS_ELSEWHERE)
        return file

    def size(self, path: str) -> int:
        """The file's size in bytes, or 0 if there is no such file.

        A file of the base is not read for this.
        """
        if path in self.base.entries and path not in self.changes:
            with suppress(FileNotFoundError):
                return self.base.place(path).lstat().st_size
        file = self.file(path)
        return len(file.data) if file else 0

    def text(self, path: str) -> str | None:
        file = self.file(path)
        if not file or file.mode == LINK or is_secret(path, file.data):
            return None
        shown = self.shown(path, file)
        return shown.text if shown else None

    def shown(self, path: str, file: File) -> Decoded | None:
        """A version of the file at `path`, with placeholders for credentials. None if it is binary."""
        if not (decoded := decode(file.data)):
            return None
        # The base knows all that its own files hold, so those need not be searched again.
        unchanged = file.entry == self.base.entries.get(path)
        known = self.base.credentials.within(decoded.raw, path, unchanged=unchanged)
        hide = credentials.replace if unchanged else credentials.hide
        return decoded._replace(raw=hide(decoded.raw, known))

    def with_placeholders(self) -> SnapshotId:
        """A snapshot whose files hold placeholders on disk, for an outside agent that reads them itself."""
        files = {}
        for path in self.paths:
            if (file := self.file(path)) and (shown := self.shown(path, file)):
                files[path] = file._replace(data=shown.encode(shown.raw))
        return self.with_files(files)

    def values_for(self, text: str, nearby: Values) -> Values:
        """What the placeholders in the text stand for, as far as this snapshot or its base knows."""
        if not (names := set(credentials.PLACEHOLDER.findall(text))):
            return {}
        changed = {name: value for path in self.changes for name, value in values_in(self.file(path)).items()}
        return self.base.credentials.look_up(names, changed | nearby)

    def revealed(self, path: str, file: File) -> File:
        """A new version of the file at `path`, with credentials in place of their placeholders."""

        def reveal(text: str) -> str:
            if not (written := credentials.PLACEHOLDER_OR_PART.findall(text)):
                return text
            old = decode(present.data) if (present := self.file(path)) else None
            old_text = old.raw if old else ""
            values = self.values_for(text, values_in_text(old_text))
            for name in written:
                if name not in values and name not in old_text:
                    raise UnknownPlaceholder(path, name)
            return credentials.restore(text, values)

        return rewritten(file, reveal)

    @cached_property
    def paths(self) -> tuple[str, ...]:
        kept = [path for path in self.base.entries if path not in self.changes]
        return tuple(sorted(kept + [path for path, change in self.changes.items() if change]))

    @cached_property
    def folders(self) -> set[str]:
        # Worked out from the changes, so that a step's cost does not grow with the number of files.
        filled = folders_of(path for path, change in self.changes.items() if change)
        folders = (self.base.names.keys() - {""}) | filled
        for folder in sorted(folders_of(self.changes) - filled, key=len, reverse=True):
            inside = (f"{folder}/{name}" for name in self.base.names[folder])
            if not any(path in folders or self.entry(path) for path in inside):
                folders.remove(folder)
        return folders

    @cached_property
    def rules(self) -> IgnoreRules:
        """The base's rules, and those that this snapshot adds to them."""
        rules = IgnoreRules(self.base.rules.texts, self.base.rules.subfolder)
        for path in self.changes:
            folder, _, name = path.rpartition("/")
            if name == ".gitignore" and (file := self.file(path)):
                owner = rules.from_top(folder)
                rules.texts[owner] = f"{rules.texts.get(owner, '')}\n{decode_patterns(file.data)}"
        return rules

    def changed_since(self, other: "Snapshot") -> tuple[str, ...]:
        candidates = self.changes.keys() | other.changes.keys()
        return tuple(sorted(path for path in candidates if self.entry(path) != other.entry(path)))

    def with_files(self, files: Mapping[str, File | None]) -> SnapshotId:
        """Returns the snapshot in which these files are written. A file that is None is deleted."""
        changes = dict(self.changes)
        for path, file in files.items():
            entry = file.entry if file else None
            if entry == self.base.entries.get(path):
                changes.pop(path, None)
            elif entry != self.entry(path):
                changes[path] = self._stored(path, file) if file else None
        if changes == self.changes:
            return self.id
        if not changes:
            return BASE
        # An empty `hidden` is left out, so that a snapshot without credentials keeps the id that stored runs
        # use.
        manifest = {path: change and list(filter(None, change)) for path, change in changes.items()}
        return self._blobs.put(json.dumps(manifest, sort_keys=True, separators=(",", ":")).encode())

    def _stored(self, path: str, file: File) -> Change:
        """Stores a file with placeholders for the user's credentials.

        A token that a model made up is stored as it is, since no other host could look it up.
        """
        decoded = decode(file.data)
        text = decoded.raw if decoded else ""
        values = {credentials.placeholder(value): value for value in self.base.credentials.within(text, path)}
        values = {name: value for name, value in values.items() if name not in text}
        if values:
            stored = rewritten(file, lambda raw: credentials.replace(raw, values.values()))
            return Change(*file.entry, self._blobs.put(stored.data), " ".join(sorted(values)))
        return Change(*file.entry, self._blobs.put(file.data))
