"""What the task's `build` has made of each snapshot, and when it has to run again.

A build starts as it would in a fresh checkout: the ignored files of the user's folder and of `setup` are
hidden from it, apart from installed packages. In later calls, what it made takes the place of those files.
"""

import fcntl
import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from engine.core.code.dependencies import is_dependency_file
from engine.core.frozen import digest
from engine.core.snapshot import BASE
from engine.files.entries import join, publish, remove, scan
from engine.files.rewrite import write_whole
from engine.snapshots.ignore import is_installed
from engine.snapshots.snapshot import Snapshot

KEPT_BUILDS = 8
"""Besides that of the base. Each mutant has one."""

# Tools that go by dates often miss a change to a file that others include, or to their own settings.
_INCLUDED = (
    ".h",
    ".hh",
    ".hpp",
    ".hxx",
    ".inc",
    ".pxd",
    ".pxi",
    "Makefile",
    ".mk",
    "CMakeLists.txt",
    ".cmake",
)
_ALSO_INSTALLED = (".git", "vendor", ".yarn", ".pnp.cjs", ".pnp.loader.mjs", ".pixi", "__pypackages__")


class Failure(NamedTuple):
    """Of `setup` or `build`."""

    exit_code: int
    output: str
    timed_out: bool = False


@dataclass(frozen=True)
class Layers:
    """What earlier commands have made for a call. Each folder has `repo`, and may have `outside`."""

    setup: Path | None = None
    earlier_build: Path | None = None
    """That of another snapshot, from which this snapshot's build goes on."""
    build: Path | None = None
    is_outdated: Callable[[str], bool] | None = None
    """Tells which of the ignored paths, other than installed packages, are to be hidden."""

    @property
    def builds(self) -> tuple[Path, ...]:
        return tuple(filter(None, (self.earlier_build, self.build)))


class Attempt(NamedTuple):
    failure: Failure | None
    leftovers: list[str]
    """The ignored paths that were there before, other than installed packages."""
    can_be_continued: bool
    """Whether a later build can lie over this one."""


Build = Callable[[Snapshot, Layers, Path], Attempt]
"""Runs the commands on a snapshot, and if they pass, moves what they made into the given folder."""


@dataclass(frozen=True)
class Builder:
    folder: Path
    build: Build

    def of_base(self, base: Snapshot, setup: Path | None) -> Layers | Failure:
        """A failure is not remembered, since the user will mend its cause and resume."""
        made = self.folder / BASE
        with _locked(made):
            if not made.exists() and (failure := self._build_base(base, setup, made)):
                return failure
        return self._for_commands(setup, (made,))

    def of_change(self, snapshot: Snapshot, setup: Path | None, *, from_scratch: bool) -> Layers | Failure:
        """The base has been built.

        A build that goes on from another keeps whatever output the edit no longer makes. So only one
        `from_scratch` is sure to be what a fresh checkout gets.
        """
        made = self.folder / digest(snapshot.id)
        earlier = None if from_scratch or made.exists() else self._to_go_on_from(snapshot)
        if earlier:
            made = self.folder / digest(snapshot.id, "goes on")
        with _locked(made):
            known = _read_record(made)
            if not known or not all((self.folder / name).exists() for name in known.builds):
                known = self._build_change(snapshot, setup, made, earlier)
        if known.failure:
            return Failure(*known.failure)
        builds = tuple(self.folder / name for name in known.builds)
        for build in reversed(builds):
            os.utime(build)
        self._prune()
        return self._for_commands(setup, builds)

    def _for_commands(self, setup: Path | None, builds: tuple[Path, ...]) -> Layers:
        """What the base's build makes is output too, also where a change's build has failed to make it."""
        inputs, roots = self.inputs(), [build / "repo" for build in (self.folder / BASE, *builds)]

        def is_output(path: str) -> bool:
            return path not in inputs and any(os.path.lexists(root / path) for root in roots)

        return Layers(setup, builds[0] if len(builds) > 1 else None, builds[-1], is_output)

    def _for_building(self, setup: Path | None, inputs: list[str]) -> Layers:
        return Layers(setup, is_outdated=lambda path: path not in inputs)

    def _build_base(self, base: Snapshot, setup: Path | None, made: Path) -> Failure | None:
        draft, inputs = _draft_of(made), list[str]()
        attempt = self.build(base, self._for_building(setup, inputs), draft)
        if attempt.failure and attempt.leftovers and not attempt.failure.timed_out:
            # It may need an ignored file, such as a local setting. Its inputs are those that it leaves alone.
            _date_now(base)
            inputs = attempt.leftovers
            attempt = self.build(base, self._for_building(setup, inputs), draft)
            untouched = [path for path in inputs if not os.path.lexists(draft / "repo" / path)]
            if untouched != inputs:
                cleaner = _draft_of(made.with_name("cleaner"))
                if not self.build(base, self._for_building(setup, untouched), cleaner).failure:
                    draft, inputs = cleaner, untouched
        if not attempt.failure:
            write_whole(draft / "inputs.json", json.dumps(inputs).encode())
            publish(draft, made)
        return attempt.failure

    def inputs(self) -> list[str]:
        """The ignored paths that builds are shown, because the base does not build without any."""
        return list(json.loads((self.folder / BASE / "inputs.json").read_bytes()))

    def _build_change(
        self, snapshot: Snapshot, setup: Path | None, made: Path, earlier: "_Record | None"
    ) -> "_Record":
        remove(made)
        draft, layers = _draft_of(made), self._for_building(setup, self.inputs())
        if earlier:
            layers = replace(layers, earlier_build=self.folder / earlier.builds[0])
            # Some tools compare dates by the second, and would take the edit for as old as their output.
            time.sleep(min(max(int(earlier.ended) + 1.02 - time.time(), 0), 1.02))
        attempt = self.build(snapshot, layers, draft)
        record = _Record(
            builds=[*(build.name for build in layers.builds), made.name],
            changes={path: change and change.oid for path, change in snapshot.changes.items()},
            can_be_continued=attempt.can_be_continued and not (earlier or attempt.failure),
            ended=time.time(),
            failure=attempt.failure,
        )
        if not (attempt.failure and attempt.failure.timed_out):
            write_whole(draft / "record.json", json.dumps(record).encode())
            publish(draft, made)
        return record

    def _to_go_on_from(self, snapshot: Snapshot) -> "_Record | None":
        """The nearest build from scratch, other than the base's, of which this snapshot is a further edit."""
        records = filter(None, (_read_record(Path(entry)) for entry in scan(self.folder)))
        usable = []
        for record in records:
            if record.can_be_continued and record.changes.keys() <= snapshot.changes.keys():
                edits = {
                    path: change
                    for path, change in snapshot.changes.items()
                    if record.changes.get(path, "") != (change and change.oid)
                }
                # The output of a file that is gone would stay behind.
                if all(edits.values()) and not any(map(_needs_a_fresh_start, edits)):
                    usable.append((len(edits), record))
        return min(usable, key=lambda pair: pair[0])[1] if usable else None

    def _prune(self) -> None:
        with suppress(FileNotFoundError):  # Another call is at it too.
            builds = [entry for entry in scan(self.folder) if entry.name != BASE and "." not in entry.name]
            for entry in sorted(builds, key=lambda entry: entry.stat().st_mtime_ns)[:-KEPT_BUILDS]:
                with suppress(BlockingIOError), _holding(Path(entry), fcntl.LOCK_EX | fcntl.LOCK_NB):
                    # Renamed first, so that a kill cannot leave half a build under a good name.
                    remove(Path(entry).rename(f"{entry.path}.removed"))


@contextmanager
def in_use(layers: Layers) -> Iterator[None]:
    """Keeps the builds from being pruned, while the builds of other calls come and go."""
    with ExitStack() as held:
        for build in layers.builds:
            held.enter_context(_holding(build, fcntl.LOCK_SH))
        yield


@contextmanager
def _holding(build: Path, how: int) -> Iterator[None]:
    with build.with_suffix(".in-use").open("w") as lock:
        fcntl.flock(lock, how)
        yield


class _Record(NamedTuple):
    builds: list[str]
    changes: dict[str, str | None]
    can_be_continued: bool
    ended: float
    failure: Failure | None


def _read_record(build: Path) -> _Record | None:
    try:
        return None if build.suffix else _Record(*json.loads((build / "record.json").read_bytes()))
    except FileNotFoundError:
        return None


def leftovers(
    snapshot: Snapshot, checkout: Path | None, lent: Sequence[str], setup: Path | None
) -> list[str]:
    """What the user's folder and `setup` add to the snapshot, other than installed packages."""
    found = {path: checkout / path for path in lent} if checkout else {}
    if setup:
        found |= {path: setup / "repo" / path for path in beside_snapshot(setup / "repo", snapshot)}
    return sorted(
        path for path, place in found.items() if not (is_installed(place) or place.name in _ALSO_INSTALLED)
    )


def beside_snapshot(root: Path, snapshot: Snapshot, folder: str = "") -> Iterator[str]:
    """The outermost files and folders under `root` that the snapshot does not have."""
    for entry in scan(root / folder):
        path = join(folder, entry.name)
        if path not in snapshot.folders and not snapshot.entry(path):
            yield path
        elif entry.is_dir(follow_symlinks=False):
            yield from beside_snapshot(root, snapshot, path)


def _needs_a_fresh_start(path: str) -> bool:
    return path.endswith(_INCLUDED) or is_dependency_file(path)


def _draft_of(build: Path) -> Path:
    draft = build.with_suffix(".draft")
    remove(draft)
    draft.mkdir()
    return draft


def _date_now(base: Snapshot) -> None:
    """Makes every source look newer than any output that is there."""
    for path in base.paths:
        os.utime(base.base.place(path), follow_symlinks=False)


@contextmanager
def _locked(build: Path) -> Iterator[None]:
    build.parent.mkdir(parents=True, exist_ok=True)
    with build.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
