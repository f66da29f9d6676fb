"""Finding a server's program: on PATH, where distributions put it, or on conda-forge."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from engine.errors import EngineError
from engine.programs import CHANNEL, install


class Wanted(NamedTuple):
    names: tuple[str, ...]
    package: str | None
    """On conda-forge, if it is there."""
    folders: tuple[str, ...] = ()
    """Globs of the places off PATH where distributions install it."""
    beside: tuple[str, ...] = ()
    """Other programs that must be in the same folder."""
    needs: tuple[str, ...] = ()
    """Other packages on conda-forge that the package needs, and does not ask for itself."""


class Program(NamedTuple):
    path: Path
    prefix: Path | None = None
    """The folder that holds all it needs, if the engine installed it."""


def find_server(wanted: Wanted, version: str | None, home: Path, *, for_container: bool) -> Program:
    """This machine's programs need this machine's libraries, so a container always gets conda-forge's."""
    if not for_container and (path := installed(wanted, version, os.environ.get("PATH", ""))):
        return Program(path)
    missing = f"No {wanted.names[0]}{f' of version {version}' if version else ''} can be used here"
    remedy = "Install it with your system's package manager, or ask for another version."
    if for_container:
        remedy = "Install it in the image, and give the service a `run` and a `ready` command."
    if not wanted.package:
        raise EngineError(f"{missing}, and {CHANNEL} has none. {remedy}")
    package = f"{wanted.package}={version}" if version else wanted.package
    try:
        prefix = install(package, home, needs=wanted.needs, for_container=for_container)
    except EngineError as error:
        raise EngineError(f"{missing}, and {error}\n{remedy}") from error
    return Program(prefix / "bin" / wanted.names[0], prefix)


@lru_cache(maxsize=16)
def installed(wanted: Wanted, version: str | None, search_path: str) -> Path | None:
    for path, found in installed_versions(wanted, search_path):
        if not version or f"{found}.".startswith(f"{version}."):
            return path
    return None


def installed_versions(wanted: Wanted, search_path: str) -> Iterator[tuple[Path, str]]:
    for path in _candidates(wanted, search_path):
        said = _says_of_itself(path)
        found = re.search(r"\d+(\.\d+)+", said)
        is_link_to_mariadb = "MariaDB" in said and "mariadbd" not in wanted.names
        if found and not is_link_to_mariadb:
            yield path, found[0]


def _candidates(wanted: Wanted, search_path: str) -> Iterator[Path]:
    # A relative entry names the working directory, which may be a repository that nobody has vetted.
    folders = [Path(folder) for folder in search_path.split(os.pathsep) if folder.startswith("/")]
    for pattern in wanted.folders:
        folders += sorted(Path("/").glob(pattern.lstrip("/")), reverse=True)
    for link in (folder / name for name in wanted.names for folder in folders):
        # Debian's redis-server is a link to a program that goes by the name under which it is called.
        path = link.resolve() if wanted.beside else link
        if all(shutil.which(each) for each in (path, *map(path.with_name, wanted.beside))):
            yield path


def _says_of_itself(program: Path) -> str:
    try:
        done = subprocess.run(
            [program, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=60
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return done.stdout.decode(errors="replace").removeprefix(str(program))
