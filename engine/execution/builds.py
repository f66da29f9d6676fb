"""What compilers made while `verify` ran on the base, lent to the run's later calls.

It is kept once and never written again: each call's own writes are dropped. So it holds nothing of a model's
making, and nothing that was built from another snapshot.
"""

import os
import posixpath
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from engine.environment.go_library import compiled_library
from engine.files.entries import join, publish
from engine.sandbox import Call, Sandbox
from engine.sandbox.mounts import overlay, writable
from engine.snapshots.snapshot import Snapshot

GO_CACHE = Path("/run/probe-engine/go-build")

# Go goes by content, but does not look at what cgo includes or links from outside a package's folder.
_UNSEEN_BY_GO = (".h", ".hh", ".hpp", ".hxx", ".inc", ".c", ".cc", ".cpp", ".cxx", ".m", ".s", ".a", ".so")
_END_OF_TIME = 2**63 - 1
_LONG_AGO = 24 * 60 * 60


@dataclass(frozen=True)
class Builds:
    folder: Path

    @property
    def layer(self) -> Path:
        """Has cargo's folders, at their paths in the repository."""
        return self.folder / "repo"

    def kept(self) -> bool:
        return self.folder.exists()

    def targets(self, snapshot: Snapshot) -> list[str]:
        """Those of `layer` that this snapshot can use."""
        return [path for path in cargo_targets(snapshot) if (self.layer / path).is_dir()]

    def with_go_cache(
        self, call: Call, sandbox: Sandbox, snapshot: Snapshot, commands: Sequence[str], *, layered: bool
    ) -> Call:
        if "GOCACHE" in call.env or not any(path.endswith(".go") for path in snapshot.paths):
            return call
        kept, own = self.folder / "go", call.scratch / "go"
        mount = writable(own, GO_CACHE)
        if not kept.is_dir() or any(path.lower().endswith(_UNSEEN_BY_GO) for path in snapshot.changes):
            sources = (snapshot.text(path) or "" for path in snapshot.paths if path.endswith(".go"))
            runs_go = snapshot.entry("go.mod") or any("go" in command.split() for command in commands)
            if runs_go and (library := compiled_library(call, sandbox, sources)):
                shutil.copytree(library, own)
            else:
                own.mkdir()
        elif layered:
            mount = overlay([kept], own, GO_CACHE)
        else:
            shutil.copytree(kept, own, symlinks=True)
        return replace(call, mounts=[*call.mounts, mount], env={**call.env, "GOCACHE": str(GO_CACHE)})

    def keep(self, call: Call, snapshot: Snapshot) -> None:
        """Takes them from a call whose commands have ended."""
        made = call.scratch / "builds"
        made.mkdir()
        if (go := call.scratch / "go").is_dir():
            # As `go clean -testcache` does: a test result from before this time is not used.
            (go / "testexpire.txt").unlink(missing_ok=True)
            (go / "testexpire.txt").write_text(f"{_END_OF_TIME}\n", encoding="ascii")
            go.rename(made / "go")
        for path in cargo_targets(snapshot):
            target = call.root / path
            if target.is_dir() and target.resolve() == target:
                (made / "repo" / path).parent.mkdir(parents=True, exist_ok=True)
                _backdate(target.rename(made / "repo" / path))
        publish(made, self.folder)


def cargo_targets(snapshot: Snapshot) -> Iterator[str]:
    for path in snapshot.paths:
        if path == "Cargo.toml" or path.endswith("/Cargo.toml"):
            target = join(posixpath.dirname(path), "target")
            if target not in snapshot.folders and not snapshot.entry(target):
                yield target


def _backdate(target: Path) -> None:
    """Cargo goes by time, and misses files that macros read. So it must find the project's crates outdated.

    Crates from a registry stay built, and the compiler reuses what it can, by content.
    """
    for folder, _, names in os.walk(target):
        for name in names:
            os.utime(f"{folder}/{name}", (_LONG_AGO, _LONG_AGO), follow_symlinks=False)
