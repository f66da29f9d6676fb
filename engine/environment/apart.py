"""Running a script of the engine's own, whose output is kept for many projects or runs."""

from contextlib import closing
from pathlib import Path

from engine.core.task import Access
from engine.sandbox import Call, Sandbox
from engine.sandbox.mounts import writable
from engine.sandbox.process import Outcome

_MOUNT_POINT = Path("/run/probe-engine/template")
_SECONDS = 300


def call_apart(beside: Call, sandbox: Sandbox, scratch: Path) -> Call:
    """A call that sees no project, and works in a new folder, which is its `root`."""
    (work := scratch / "work").mkdir(parents=True)
    return Call(
        target=_MOUNT_POINT,
        checkout=None,
        root=work,
        mounts=[writable(work, _MOUNT_POINT)],
        monorepo=(),
        interpreters=(),
        access=Access(),
        env=sandbox.environment(Access()),
        engine_home=beside.engine_home,
        scratch=scratch,
        layer=None,
        layered=False,
        stop=beside.stop,
    )


def run_apart(call: Call, sandbox: Sandbox, script: str) -> Outcome:
    with closing(sandbox.run(call, [script], _SECONDS)) as outcomes:
        return next(outcomes)
