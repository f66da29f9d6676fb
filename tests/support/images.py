"""A small image, put together from this machine's programs, so that no registry is needed."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

import pytest

from engine.sandbox.runtimes import RuntimeFailure, ask
from tests.workspace.bench import put

PROGRAMS = "sh bash cat cp env flock grep ln ls mkdir mv rm sleep tee touch"
PYTHON = Path(sys.executable).resolve()
_LEFT_OUT = {"site-packages", "test", "__pycache__", "idlelib", "ensurepip"}


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    """Podman gets a store of the test's own. A Docker daemon is used only if DOCKER_HOST names it."""
    folder, name = tmp_path_factory.mktemp("image"), f"localhost/probe-engine-test:{os.getpid()}"
    runtime = shutil.which("docker" if "DOCKER_HOST" in os.environ else "podman")
    if not runtime or sys.platform != "linux":
        pytest.skip("needs Linux, and podman on PATH or a Docker daemon named in DOCKER_HOST")
    store = f'[storage]\ndriver="overlay"\ngraphroot="{folder}/graph"\nrunroot="{folder}/run"\n'
    policy = '{"default": [{"type": "insecureAcceptAnything"}]}'  # The image is the test's own, and unsigned.
    put(folder, {"storage.conf": store, ".config/containers/policy.json": policy})
    env = {
        "CONTAINERS_STORAGE_CONF": str(folder / "storage.conf"),
        "DOCKER_HOST": os.environ.get("DOCKER_HOST", f"unix://{folder}/absent.sock"),
    }
    with pytest.MonkeyPatch.context() as patch:
        for variable, value in (env | {"HOME": str(folder)}).items():
            patch.setenv(variable, value)
        try:
            ask(runtime, "info")
        except RuntimeFailure as error:
            pytest.skip(f"{runtime} does not work here: {error}")
        _write_root(folder / "root.tar")
        ask(runtime, "import", "--change", "ENV PATH=/of-the-image:/bin", str(folder / "root.tar"), name)
    yield name, env
    subprocess.run([runtime, "rmi", "--force", name], env=os.environ | env, capture_output=True)


def _write_root(path):
    library = Path(sysconfig.get_path("stdlib"))
    programs = {f"bin/{name}": shutil.which(name) for name in PROGRAMS.split()}
    linked = [*programs.values(), PYTHON, *library.glob("lib-dynload/*.so")]
    needed = subprocess.run(["ldd", *linked], capture_output=True, text=True).stdout

    def wanted(entry):
        name = Path(entry.name).name
        return None if name in _LEFT_OUT or name.startswith("config-") else entry

    with tarfile.open(path, "w", dereference=True) as root:
        for name, source in programs.items():
            root.add(source, name)
        for source in {PYTHON, library, *re.findall(r"(/\S+) \(0x", needed)}:
            root.add(source, os.path.normpath(source), filter=wanted)
        link = tarfile.TarInfo("of-the-image/python3")
        link.type, link.linkname = tarfile.SYMTYPE, str(PYTHON)
        root.addfile(link)
