"""Programs that the engine needs: the machine's own, or else conda-forge's build."""

import fcntl
import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from engine.errors import EngineError

CHANNEL = "conda-forge"
INSTALL_SECONDS = 300


def find_program(
    names: Sequence[str], package: str, home: Path, *, accept: Callable[[Path], bool] = lambda _: True
) -> Path:
    """The first acceptable one of `names` on PATH, or else from `package`, which is installed once."""
    # A relative entry names the working directory, which may be a repository that nobody has vetted.
    on_path = [folder for folder in map(Path, os.get_exec_path()) if folder.is_absolute()]
    if found := _first(names, on_path, accept):
        return found
    wanted = f"No usable {' or '.join(names)} is on PATH"
    remedy = "Install it with your system's package manager."
    try:
        prefix = install(package, home)
    except EngineError as error:
        raise EngineError(f"{wanted}, and {error}\n{remedy}") from error
    if found := _first(names, [prefix / "bin"], accept):
        return found
    raise EngineError(f"{wanted}, and {CHANNEL}'s build in {prefix} is not usable here. {remedy}")


def install(package: str, home: Path, *, needs: Sequence[str] = (), for_container: bool = False) -> Path:
    """The folder of a package such as `postgresql=16`, which is installed once, with its `needs`."""
    name = package.replace("=", "-") + "-linux" * for_container
    prefix = Path(os.environ.get("ENGINE_TOOLS") or home / "tools").absolute() / name
    try:
        _install_once([package, *needs], prefix, for_container=for_container)
    except Exception as error:  # py-rattler's errors have no common base.
        cause = str(error).strip() or type(error).__name__
        raise EngineError(f"{package} could not be installed from {CHANNEL}: {cause}") from error
    return prefix


def _first(names: Sequence[str], folders: Sequence[Path], accept: Callable[[Path], bool]) -> Path | None:
    candidates = (folder / name for name in names for folder in folders)
    return next((path for path in candidates if shutil.which(path) and accept(path)), None)


def _install_once(packages: Sequence[str], prefix: Path, *, for_container: bool) -> None:
    # Conda packages have their prefix written into them, so a marker stands in for an atomic rename.
    complete = prefix / ".complete"
    if complete.exists():
        return
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with (prefix.parent / f"{prefix.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if complete.exists():
            return
        shutil.rmtree(prefix, ignore_errors=True)
        downloads = prefix.parent / f"{prefix.name}.downloads"
        try:
            (_install_for_container if for_container else _install)(packages, prefix, downloads)
        finally:
            shutil.rmtree(downloads, ignore_errors=True)
        complete.touch()


def _install_for_container(packages: Sequence[str], prefix: Path, downloads: Path) -> None:
    """A container runs Linux whatever this machine does, and its C library may be some years old."""
    import rattler

    system = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in (("__unix", "0"), ("__linux", "4.18"), ("__glibc", "2.28"))
    ]
    is_arm = os.uname().machine in ("arm64", "aarch64")
    _install(packages, prefix, downloads, "linux-aarch64" if is_arm else "linux-64", system)


def _install(
    packages: Sequence[str],
    prefix: Path,
    downloads: Path,
    platform: str | None = None,
    system: Sequence[Any] = (),
) -> None:
    import asyncio

    import rattler

    target = rattler.Subdir(platform) if platform else rattler.Subdir.current()

    async def solve_and_install() -> None:
        records = await rattler.solve(
            [CHANNEL],
            packages,
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            platforms=[target, "noarch"],
            virtual_packages=system or rattler.VirtualPackage.detect(),
        )
        await rattler.install(
            records, prefix, cache_dir=downloads / "packages", platform=target, show_progress=False
        )

    asyncio.run(asyncio.wait_for(solve_and_install(), INSTALL_SECONDS))
