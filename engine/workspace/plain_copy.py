"""The stage where overlays cannot be had: a full copy of the snapshot for each call."""

import os
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from engine.files.entries import LINK, PLAIN, File, is_within, join, parents, remove, scan, write_file
from engine.sandbox.mounts import Mount, covered, read_only, writable
from engine.workspace.builds import cargo_targets
from engine.workspace.history import find_history
from engine.workspace.ignore import is_generated
from engine.workspace.stage import Materials, collect, written


class CopyStage:
    def __init__(self, materials: Materials, *, sandboxed: bool, for_setup: bool) -> None:
        self._materials = materials
        self.root = materials.scratch / "repo"
        self.root.mkdir()
        self._borrowed: dict[str, Path] = {}
        self._written: dict[str, tuple[int, ...]] = {}
        # To the nanosecond, so that no write within the same tick of the kernel's clock can look the same.
        now = time.time_ns()
        for path in materials.snapshot.paths:
            if file := materials.snapshot.file(path):
                write_file(self.root / path, file if sandboxed else self._leading_home(path, file))
                os.utime(self.root / path, ns=(now, now), follow_symlinks=False)
                self._written[path] = _signature((self.root / path).lstat())
        for path, source in materials.built.items():
            self._lend(path, source, shared=False, sandboxed=sandboxed)
        # Cargo must write there, and the user's own may be far too large to copy.
        targets = set(cargo_targets(materials.snapshot))
        for path, source in self._loans():
            if path in targets and is_generated(source):
                continue
            # Installed packages are too large to copy for each call.
            shared = source.is_dir() and (source.name == "node_modules" or is_generated(source))
            self._lend(path, source, shared=shared and not for_setup, sandboxed=sandboxed)
        if materials.checkout:
            self._lend_history(materials.checkout, sandboxed=sandboxed)

    def mounts(self, target: Path) -> Sequence[Mount]:
        borrowed = [read_only(source, target / path) for path, source in self._borrowed.items()]
        secrets = [
            p for p in self._materials.extras.secrets if not self._borrowed.keys().isdisjoint(parents(p))
        ]
        return [writable(self.root, target), *borrowed, *covered(target / path for path in secrets)]

    def changes(self) -> dict[str, File | None]:
        now = {
            path: _signature(entry.stat(follow_symlinks=False))
            for path, entry in written(self.root, self._materials)
            if not entry.is_dir(follow_symlinks=False)
        }
        changed = [path for path, signature in now.items() if signature != self._written.get(path)]
        return dict.fromkeys(self._written.keys() - now.keys()) | collect(self.root, changed)

    def keep(self, layer: Path) -> None:
        layer.mkdir()
        remove(self.root / ".git")
        for path in list(self._beside_snapshot(self.root, "")):
            (layer / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).rename(layer / path)

    def _leading_home(self, path: str, file: File) -> File:
        """The copy lies elsewhere, so a link such as `../shared` must name its target in full."""
        checkout = self._materials.checkout
        if file.mode != LINK or not checkout:
            return file
        target = Path(os.path.normpath((checkout / path).parent / os.fsdecode(file.data)))
        return file if target.is_relative_to(checkout) else File(LINK, bytes(target))

    def _loans(self) -> list[tuple[str, Path]]:
        materials = self._materials
        if materials.layer:  # It has its own copy of what the checkout lends.
            made = materials.layer / "repo"
            return [(path, made / path) for path in self._beside_snapshot(made, "")]
        checkout = materials.checkout
        return [(path, checkout / path) for path in materials.extras.lent] if checkout else []

    def _beside_snapshot(self, root: Path, folder: str) -> Iterator[str]:
        snapshot = self._materials.snapshot
        for entry in scan(root / folder):
            path = join(folder, entry.name)
            if path not in snapshot.folders and not snapshot.entry(path):
                yield path
            elif entry.is_dir(follow_symlinks=False):
                yield from self._beside_snapshot(root, path)

    def _lend_history(self, checkout: Path, *, sandboxed: bool) -> None:
        if not (history := find_history(checkout)):
            return
        history.copy_to(self.root / ".git")
        if sandboxed:
            self._borrowed[".git/objects"] = history.objects
        else:
            alternates = File(PLAIN, bytes(history.objects))
            write_file(self.root / ".git/objects/info/alternates", alternates)

    def _lend(self, path: str, source: Path, *, shared: bool, sandboxed: bool) -> None:
        target = self.root / path
        if os.path.lexists(target) or any(map(self._materials.snapshot.entry, parents(path))):
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        if source.is_symlink():
            target.symlink_to(source.readlink())
        elif shared and sandboxed:
            self._borrowed[path] = source
        elif shared and source.name == "node_modules":
            self._link_packages(source, target)
        elif shared:
            target.symlink_to(source)
        elif source.is_dir() or source.is_file():
            with suppress(shutil.Error, PermissionError, FileNotFoundError):  # Sockets, others' files.
                self._copy(path, source, target)

    def _link_packages(self, source: Path, target: Path) -> None:
        """One by one, so that the link to a workspace's own package leads into the copy."""
        target.mkdir()
        for entry in map(Path, scan(source)):
            if entry.is_symlink():
                inside = Path(os.path.normpath(target / entry.readlink())).is_relative_to(self.root)
                (target / entry.name).symlink_to(entry.readlink() if inside else entry)
            elif entry.is_dir() and (entry.name.startswith("@") or entry.name == ".bin"):
                self._link_packages(entry, target / entry.name)
            else:
                (target / entry.name).symlink_to(entry)

    def _copy(self, path: str, source: Path, target: Path) -> None:
        if not source.is_dir():
            shutil.copy2(source, target)
            return
        secrets = {source / s[len(path) + 1 :] for s in self._materials.extras.secrets if is_within(s, path)}
        shutil.copytree(
            source,
            target,
            symlinks=True,
            ignore=lambda folder, names: [name for name in names if Path(folder, name) in secrets],
        )


def _signature(status: os.stat_result) -> tuple[int, ...]:
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_mode, status.st_ino
