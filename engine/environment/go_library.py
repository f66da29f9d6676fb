"""The parts of Go's standard library that a project imports, compiled once and kept between runs.

Go ships its library as source, and compiling that takes most of the time of a small project's tests. The
user's own cache is not lent, because it holds the code and the test output of their other projects.
"""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from engine.core.frozen import digest
from engine.environment.apart import call_apart, run_apart
from engine.environment.services import wait_for_lock
from engine.files.entries import publish
from engine.sandbox import Call, Sandbox

_IMPORT = re.compile(r'^\s*(?:import\s+)?(?:[\w.]+\s+)?"([a-z][a-z0-9/]*)"', re.MULTILINE)
# A test with no project's code in it. `go test` also vets the imports, and keeps what it finds.
_COMPILE = """\
export GOCACHE="$PWD/cache"
go mod init library &&
{ echo 'package library'; go list std | grep -Fx -f imports | sed 's/.*/import _ "&"/'; } >a_test.go &&
go test -count=1
"""


def libraries_folder(home: Path) -> Path:
    return home / "workspace/go"


def compiled_library(call: Call, sandbox: Sandbox, sources: Iterable[str]) -> Path | None:
    """A build cache to start from. Go goes by content, so one that is out of date only saves less time."""
    if not (sandbox.shares_programs and (go := shutil.which("go", path=call.env["PATH"]))):
        return None
    cache = libraries_folder(call.engine_home) / digest(str(call.target), go, Path(go).stat().st_mtime_ns)
    cache.parent.mkdir(parents=True, exist_ok=True)
    with cache.with_suffix(".lock").open("w") as lock:
        wait_for_lock(lock.fileno(), call)
        if not cache.exists():
            apart = call_apart(call, sandbox, call.scratch / "go-library")
            imports = {"testing", *(name for text in sources for name in _IMPORT.findall(text))}
            (apart.root / "imports").write_text("".join(f"{name}\n" for name in imports), encoding="ascii")
            (apart.root / "cache").mkdir()
            run_apart(apart, sandbox, _COMPILE)  # What it has compiled is sound even if it then fails.
            publish(apart.root / "cache", cache)
    return cache
