"""What a command sees at a path, in terms that any sandbox can follow."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple


class Mount(NamedTuple):
    kind: Literal["read-only", "writable", "overlay", "empty folder", "empty file"]
    target: Path
    reads: tuple[Path, ...] = ()
    writes_to: Path | None = None


def read_only(source: Path, target: Path | None = None) -> Mount:
    return Mount("read-only", target or source, (source,))


def writable(source: Path, target: Path) -> Mount:
    return Mount("writable", target, (source,), source)


def overlay(layers: Iterable[Path], upper: Path, target: Path) -> Mount:
    """Later layers cover earlier ones, and all writes land in `upper`."""
    for folder in (upper, work_folder(upper)):
        folder.mkdir(parents=True, exist_ok=True)
    return Mount("overlay", target, tuple(layers), upper)


def work_folder(upper: Path) -> Path:
    return upper.with_name(f"{upper.name}.work")


def covered(paths: Iterable[Path]) -> Iterator[Mount]:
    for path in paths:
        if os.path.isdir(path):  # noqa: PTH112 (never raises)
            yield Mount("empty folder", path)
        elif os.path.isfile(path) and not path.is_symlink():  # noqa: PTH113
            yield Mount("empty file", path)


def clear_mount_points(mounts: Sequence[Mount], scratch: Path) -> None:
    """Symlinks are followed as a mount point is made, so any that a command put in its way must go."""
    for outer in mounts:
        if not (outer.writes_to and outer.writes_to.is_relative_to(scratch)):
            continue
        depth = len(outer.target.parts)
        inner = [mount.target.parts for mount in mounts if mount.target.parts[:depth] == outer.target.parts]
        ways = {parts[depth:end] for parts in inner for end in range(depth + 1, len(parts) + 1)}
        for way in sorted(ways):
            place = outer.writes_to.joinpath(*way)
            if place.is_symlink() or (place.is_file() and outer.target.parts + way not in inner):
                place.unlink()


def as_binds(mounts: Iterable[Mount], folder: Path) -> list[Mount]:
    """Turns the mounts into bind mounts, one for each target and the outermost first.

    For a path that is to look empty, an empty file or folder is made in `folder`.
    """
    folder.mkdir()
    binds = []
    for number, mount in enumerate({mount.target: mount for mount in mounts}.values()):
        empty = folder / str(number)
        if mount.kind == "empty folder":
            empty.mkdir()
        elif mount.kind == "empty file":
            empty.touch()
        binds.append(mount if mount.reads else writable(empty, mount.target))
    return sorted(binds, key=lambda mount: len(mount.target.parts))


def make_mount_points(binds: Sequence[Mount], scratch: Path) -> None:
    """Makes the mount points that lie inside our own folders.

    Otherwise docker's daemon would make them as root, and the user could not remove them.
    """
    for inner in binds:
        around = [outer for outer in binds if outer.target in inner.target.parents]
        if around and (source := around[-1].writes_to) and source.is_relative_to(scratch):
            place = source / inner.target.relative_to(around[-1].target)
            # A command has put something there. Podman or docker says so, if it matters.
            with suppress(OSError):
                place.parent.mkdir(parents=True, exist_ok=True)
                if inner.reads[0].is_dir():
                    place.mkdir()
                else:
                    place.touch(exist_ok=False)
