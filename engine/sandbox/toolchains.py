"""The folders that the programs on PATH need, without the home directory around them."""

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path

from engine.files.entries import scan
from engine.files.secret_search import secrets_among_programs
from engine.files.secrets import SECRET_FOLDERS, is_secret
from engine.sandbox.environment import TOOLCHAIN_HOMES

SYSTEM = tuple(
    map(Path, "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /sys /nix/store /gnu/store /snap".split())  # noqa: SIM905
)

_CREDENTIALS = (".condarc", "pip.conf", "etc/npmrc", ".npmrc", ".aws", ".git/config")
_MANAGERS = {
    *(".pyenv", ".rbenv", ".nodenv", ".goenv", ".nvm", ".asdf", ".volta", ".sdkman", ".bun", ".deno"),
    *(".cargo", ".rustup", ".ghcup", ".opam", ".dotnet", ".linuxbrew", "mise", "fnm"),
}
_ENVIRONMENTS = ("pyvenv.cfg", "conda-meta")
_PREFIX_MARKERS = (*_ENVIRONMENTS, "lib/jvm.cfg", "pkg/tool")
_BESIDE_BIN = ("lib", "lib64", "libexec", "include")
_PACKAGE_STORES = (".rustup", ".m2/repository", "go/pkg/mod", ".nuget/packages", ".cache/ms-playwright")


def toolchains(env: Mapping[str, str], programs: Iterable[Path]) -> tuple[Path, ...]:
    """The folders to show to commands. `programs` names any that are not on PATH, such as a venv's Python."""
    homes = tuple(env[name] for name in TOOLCHAIN_HOMES if name in env)
    homes += tuple(f"{folder}/pkg/mod" for folder in env.get("GOPATH", "").split(os.pathsep) if folder)
    return _find(env["PATH"], homes, tuple(programs), Path.home())


@lru_cache(maxsize=16)
def _find(path: str, homes: tuple[str, ...], programs: tuple[Path, ...], user: Path) -> tuple[Path, ...]:
    folders = [Path(folder) for folder in dict.fromkeys(path.split(os.pathsep)) if folder.startswith("/")]
    folders += [program.parent.resolve() for program in programs]  # The venv may itself be a link.
    links = list(programs)
    for folder in folders:
        if folder == Path("/usr/local/bin") or not is_system(folder):
            links += [Path(entry) for entry in scan(folder) if entry.is_symlink()]
    folders += {hop.parent for link in links for hop in _hops(link)}
    roots = {root for folder in folders for root in _around(folder, user)}
    # A venv that was reached through a link, as pipx makes them, has an interpreter elsewhere again.
    interpreters = {hop.parent for root in roots for hop in _hops(root / "bin/python")}
    roots |= {root for folder in interpreters for root in _around(folder, user)}
    roots |= {*map(Path, homes), *(user / store for store in _PACKAGE_STORES)}
    usable = {
        root
        for root in roots
        if root.is_absolute() and os.path.isdir(root)  # noqa: PTH112 (never raises)
        # The system's folders show anyway, but `setup` must be able to install into a venv among them.
        if not is_system(root) or any(os.access(root / marker, os.F_OK) for marker in _ENVIRONMENTS)
        if not any(place.is_relative_to(root.resolve()) for place in (user.resolve(), Path("/tmp")))
    }
    return tuple(sorted(root for root in usable if usable.isdisjoint(root.parents)))


def credentials(root: Path) -> Iterator[Path]:
    """The secrets in a toolchain's folder, which may be any folder that holds a script."""
    real = root.resolve()  # A mount point cannot be made through a link that leads out of sight.
    present = (name for name in _CREDENTIALS if os.path.lexists(f"{real}/{name}"))
    yield from (root / name for name in present if os.path.realpath(real / name) == str(real / name))
    for entry in scan(root):
        is_folder = entry.is_dir(follow_symlinks=False)
        if not entry.is_symlink() and (entry.name in SECRET_FOLDERS if is_folder else is_secret(entry.name)):
            yield Path(entry)
    yield from (path for path in secrets_among_programs(root) if path.parent != root)


def is_system(path: Path) -> bool:
    return any(path.parts[: len(folder.parts)] == folder.parts for folder in SYSTEM)


def _hops(link: Path) -> Iterator[Path]:
    """Each place that a chain of symlinks passes through, if it ends at a program."""
    if os.access(link, os.X_OK) and link.is_file():
        while link.is_symlink():
            link = Path(os.path.normpath(link.parent.resolve() / link.readlink()))
            yield link


def _around(folder: Path, user: Path) -> Iterator[Path]:
    """What a folder of programs needs. Its parent may be anything, so only a known layout is taken whole."""
    for place in (folder, *folder.parents):
        if place.name in _MANAGERS or place.name == "node_modules":
            yield place
            return
    prefix = folder.parent
    if any(os.access(prefix / marker, os.F_OK) for marker in _PREFIX_MARKERS) and prefix != user:
        yield prefix
        return
    yield folder
    if folder.name in ("bin", "sbin"):
        yield from (prefix / name for name in _BESIDE_BIN)
        if prefix not in (user, user / ".local"):
            yield prefix / "share"
