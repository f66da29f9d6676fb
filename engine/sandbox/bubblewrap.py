"""The usual sandbox. It starts with an empty file system, and only named folders are added to that."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Generator, Sequence
from functools import lru_cache
from pathlib import Path

from engine.causes import Cause
from engine.errors import EngineError, Halt
from engine.files.entries import remove
from engine.programs import find_program
from engine.sandbox.environment import OwnPrograms
from engine.sandbox.mounts import Mount, clear_mount_points, covered, overlay, read_only, work_folder
from engine.sandbox.process import Outcome, execute, interpreter
from engine.sandbox.protocol import Call
from engine.sandbox.remedies import OTHER_WAYS, remedy
from engine.sandbox.toolchains import SYSTEM
from engine.sandbox.visible import home_folder, visible

_ISOLATION = ("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--die-with-parent", "--new-session")
# Root owns these, and so could read them even without capabilities.
_SYSTEM_SECRETS = (
    *("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private"),
    *("/etc/environment", "/etc/letsencrypt", "/etc/kubernetes", "/etc/apt/auth.conf.d"),
)
_OPTIONS = {
    "read-only": ("--ro-bind",),
    "writable": ("--bind",),
    "empty folder": ("--tmpfs",),
    "empty file": ("--dev-bind", "/dev/null"),
}
_STARTED = "+"
# This shell is process 1, so it cannot exit before every other process in the sandbox is dead. It prints a
# mark first, so that a sandbox that did not start is not mistaken for a command that failed.
_INIT = f'printf {_STARTED}; "$0" -c "$1"; exit $?'


class Bubblewrap(OwnPrograms):
    isolates = True

    def problem(self, engine_home: Path) -> str | None:
        try:
            _find(engine_home)
        except EngineError as error:
            return str(error)
        return None

    def can_overlay(self, engine_home: Path, lower: Path, folder: Path) -> bool:
        return _can_overlay(_find(engine_home), lower, folder)

    def run(self, call: Call, commands: Sequence[str], seconds: float) -> Generator[Outcome, None, None]:
        home = home_folder(call)
        program, mounts = _find(call.engine_home), visible(call, home, own_programs=True)
        argv = _command_line(program, mounts, network=call.access.network)
        argv += ["--chdir", str(call.target), "--as-pid-1", "/bin/sh", "-c", _INIT, interpreter()]
        env = {"HOME": str(home), **call.env}
        for command in commands:
            outcome = execute([*argv, command], cwd=Path("/"), env=env, seconds=seconds, stop=call.stop)
            clear_mount_points(mounts, call.scratch)
            if outcome.output.startswith("bwrap:"):
                raise Halt(Cause.SANDBOX_FAILED, output=outcome.output.strip())
            yield outcome._replace(output=outcome.output.removeprefix(_STARTED))


def _command_line(program: Path, mounts: Sequence[Mount], *, network: bool) -> list[str]:
    words: list[str | Path] = [program, *_ISOLATION, *(["--share-net"] if network else [])]
    for link in filter(Path.is_symlink, SYSTEM):
        words += ["--symlink", link.readlink(), link]
    words += ["--proc", "/proc", "--dev", "/dev"]
    system = [read_only(folder) for folder in SYSTEM if folder.is_dir() and not folder.is_symlink()]
    # Root may write the kernel's settings without any capability.
    system += [read_only(path) for path in (Path("/proc/sys"), Path("/proc/sysrq-trigger")) if path.exists()]
    everything = [*system, *covered(map(Path, _SYSTEM_SECRETS)), *mounts]
    if network and (resolver := Path("/etc/resolv.conf").resolve()).is_file():
        everything.append(read_only(resolver))
    for mount in sorted(everything, key=lambda mount: len(mount.target.parts)):
        words += [*_options(mount), mount.target]
    return [*map(str, words), "--remount-ro", "/"]


def _options(mount: Mount) -> Sequence[str | Path]:
    if mount.kind == "overlay" and mount.writes_to:
        layers = (word for layer in mount.reads for word in ("--overlay-src", layer))
        return (*layers, "--overlay", mount.writes_to, work_folder(mount.writes_to))
    return (*_OPTIONS[mount.kind], *mount.reads)


def _find(home: Path) -> Path:
    if sys.platform != "linux":
        raise EngineError(f"bubblewrap needs Linux. {OTHER_WAYS}")
    return _working_program(home, os.environ.get("PATH"), os.environ.get("ENGINE_TOOLS"))


@lru_cache(maxsize=8)
def _working_program(home: Path, *_settings: str | None) -> Path:
    """Finds a bubblewrap that starts here, and prefers one that supports overlays.

    Under AppArmor, only the system's older build may be allowed.
    """
    complaints: list[str] = []

    def works(program: Path) -> bool:
        if complaint := _trial(program, []):
            complaints.append(complaint)
        return not complaint

    cause = ""
    for accept in (lambda program: _has_overlays(program) and works(program), works):
        try:
            return find_program(["bwrap"], "bubblewrap", home, accept=accept)
        except EngineError as error:
            cause = str(error)
    if complaints:
        cause = f"bubblewrap cannot start here ({complaints[-1]}).\n{remedy(os.environ)}"
    raise EngineError(f"{cause}\n{OTHER_WAYS}")


@lru_cache(maxsize=32)
def _can_overlay(program: Path, lower: Path, folder: Path) -> bool:
    """Whether the kernel takes this lower layer, with an upper one in `folder`.

    It does not when one holds the other, when `lower` has mounts inside, or on some file systems.
    """
    trial = Path(tempfile.mkdtemp(prefix="trial-", dir=folder))
    try:
        (trial / "lower").mkdir()
        # Without these an overlay mounts, but no folder can be removed from it.
        os.setxattr(trial, "user.trial", b"")
        return not _trial(program, [overlay([lower, trial / "lower"], trial / "upper", Path("/trial"))])
    except OSError:
        return False
    finally:
        remove(trial)


def _has_overlays(program: Path) -> bool:
    try:
        return b"--overlay-src" in subprocess.run([program, "--help"], capture_output=True, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return False


def _trial(program: Path, mounts: Sequence[Mount]) -> str | None:
    argv = [*_command_line(program, mounts, network=False), "/bin/sh", "-c", ":"]
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=120, env={})
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return (done.stderr.decode(errors="replace").strip() or "it gave no reason") if done.returncode else None
