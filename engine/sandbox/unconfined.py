"""`--sandbox none`: commands run in a copy of the snapshot, with the user's own rights."""

import os
from collections.abc import Generator, Iterator, Mapping, Sequence
from pathlib import Path

from engine.files.secrets import sniff
from engine.sandbox.environment import OwnPrograms
from engine.sandbox.process import Outcome, execute, interpreter
from engine.sandbox.protocol import Call


class Unconfined(OwnPrograms):
    isolates = False

    def problem(self, engine_home: Path) -> str | None:
        return None

    def can_overlay(self, engine_home: Path, lower: Path, folder: Path) -> bool:
        return False

    def run(self, call: Call, commands: Sequence[str], seconds: float) -> Generator[Outcome, None, None]:
        (call.scratch / "tmp").mkdir()
        env = {
            "HOME": str(Path.home()),
            "TMPDIR": str(call.scratch / "tmp"),
            "GIT_CEILING_DIRECTORIES": str(call.scratch),
            **call.env,
            # Ahead of an editable install, which points at the user's own code.
            "PYTHONPATH": os.pathsep.join(map(str, _import_roots(call.root, call.checkout, call.env))),
        }
        for command in commands:
            argv = [interpreter(), "-c", command]
            outcome = execute(argv, cwd=call.root, env=env, seconds=seconds, stop=call.stop)
            yield outcome._replace(output=outcome.output.replace(str(call.root), str(call.checkout or ".")))


def _import_roots(root: Path, checkout: Path | None, env: Mapping[str, str]) -> Iterator[Path]:
    """The copy's counterparts of the folders that the user and editable installs put on Python's path."""
    for given in map(Path, filter(None, env.get("PYTHONPATH", "").split(os.pathsep))):
        ours = given.is_relative_to(root.parent)  # The engine's home may lie in the checkout.
        inside = checkout and given.is_relative_to(checkout) and not ours
        yield root / given.relative_to(checkout) if checkout and inside else given
    folders = [Path(folder) for folder in env["PATH"].split(os.pathsep) if folder.startswith("/")]
    prefixes = [folder.parent for folder in (*folders, *root.glob("*/pyvenv.cfg"))]
    prefixes += map(Path, filter(None, [env.get("UV_PROJECT_ENVIRONMENT")]))
    for manager in (folder.parent for folder in folders if folder.name == "shims"):
        prefixes += [*manager.glob("versions/*"), *manager.glob("installs/python/*")]
    for listing in (pth for prefix in prefixes for pth in prefix.glob("lib/python*/*-packages/*.pth")):
        for line in map(Path, sniff(listing).decode(errors="replace").splitlines()):
            if checkout and line.is_relative_to(checkout):
                yield root / line.relative_to(checkout)
    yield root
