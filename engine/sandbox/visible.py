"""What an isolated command sees, beside the system's own folders."""

import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from engine.causes import Cause
from engine.core.frozen import digest
from engine.core.task import Access
from engine.errors import Halt
from engine.files.secret_search import secrets_among_programs
from engine.sandbox.environment import CERTIFICATES, environment
from engine.sandbox.mounts import Mount, covered, overlay, read_only, writable
from engine.sandbox.protocol import Call
from engine.sandbox.toolchains import credentials, is_system, toolchains

_WHERE_SERVICES_LIE = (Path("/etc"), Path("/opt"), Path("/usr/src"))


def visible(call: Call, home: Path, *, own_programs: bool) -> list[Mount]:
    """The mounts for one call. Without `own_programs`, the system and the toolchains come from an image."""
    certificates = [path for path in _certificates(call.access) if not (own_programs and is_system(path))]
    outside = [*(_toolchains(call) if own_programs else ()), *call.monorepo, *map(read_only, certificates)]
    outside += [writable(path, path) for path in _granted(call.access, call.target, call.engine_home)]
    return [
        *(_secrets_of_other_programs([*outside, *call.mounts], call.engine_home) if own_programs else ()),
        *_temporary(call),
        _home(call, home),
        *outside,
        *call.mounts,
        *_keep_out(call.engine_home, outside),
    ]


def home_folder(call: Call, *, avoid: str = "/tmp") -> Path:
    home = Path.home()
    taken = home.is_relative_to(call.target) or is_system(home) or len(home.parts) < 2
    taken |= str(home) in ("/tmp", avoid)
    return Path("/home/sandbox") if taken else home


def _secrets_of_other_programs(mounts: list[Mount], engine_home: Path) -> Iterator[Mount]:
    """Hides the secret files under /etc, /opt and /usr/src, except where another mount has its own rules."""
    taken = {engine_home, *(mount.target for mount in mounts)}
    found = (path for folder in _WHERE_SERVICES_LIE for path in secrets_among_programs(folder))
    return covered(path for path in found if taken.isdisjoint((path, *path.parents)))


def _temporary(call: Call) -> Iterator[Mount]:
    for name in ("tmp", "var/tmp"):
        (folder := call.scratch / "temporary" / name).mkdir(parents=True)
        yield writable(folder, Path("/", name))


def _home(call: Call, home: Path) -> Mount:
    """The home folder, which is empty except for what `setup` and `build` have left there."""
    folder, kept = call.scratch / "outside/home", _kept(call, "outside/home")
    if kept and call.layered:
        return overlay(kept, folder, home)
    folder.mkdir(parents=True)
    for layer in kept:
        with suppress(shutil.Error):  # Sockets and pipes cannot be copied.
            shutil.copytree(layer, folder, symlinks=True, dirs_exist_ok=True)
    return writable(folder, home)


def _kept(call: Call, name: str) -> list[Path]:
    return [layer / name for layer in (call.layer, *call.builds) if layer and (layer / name).is_dir()]


def _toolchains(call: Call) -> Iterator[Mount]:
    for root in toolchains(call.env, call.interpreters):
        if root.is_relative_to(call.target):
            continue
        if call.layered and not call.scratch.is_relative_to(root.resolve()):
            name = f"outside/{digest(root)}"
            yield overlay([root, *_kept(call, name)], call.scratch / name, root)
        else:
            yield read_only(root)
        yield from covered(credentials(root))


def _certificates(access: Access) -> set[Path]:
    """The certificates that the user's own variables name. An image must not choose files of this machine."""
    paths = (Path(value) for name, value in environment(access).items() if name in CERTIFICATES)
    return {path for path in paths if path.is_absolute() and os.access(path, os.R_OK)}


def _granted(access: Access, target: Path, engine_home: Path) -> list[Path]:
    """The granted paths outside the repository. One inside it is shown like an ignored file."""
    paths = [Path(os.path.normpath(target / Path(path).expanduser())) for path in access.paths]
    paths = [path.resolve() if path.is_relative_to(target) else path for path in paths]
    outside = [path for path in paths if not path.resolve().is_relative_to(target)]
    for path in outside:
        if path.resolve().is_relative_to(engine_home):
            raise Halt(Cause.PATH_FORBIDDEN, path=path)
        if not os.access(path, os.F_OK):
            raise Halt(Cause.PATH_MISSING, path=path)
    return outside


def _keep_out(engine_home: Path, mounts: list[Mount]) -> Iterator[Mount]:
    """Hides the engine's folder wherever it would show, since its socket works through a read-only mount."""
    shown = [mount.target for mount in mounts if mount.kind != "empty folder"]
    places = {engine_home} if is_system(engine_home) else set()
    for folder in shown:
        if engine_home.is_relative_to(real := folder.resolve()):
            places.add(folder / engine_home.relative_to(real))
    return covered(places)
