"""One run's view of its snapshots."""

import os
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from types import MappingProxyType

from engine.core import credentials
from engine.core.code.diffs import FileDiff
from engine.core.code.results import Report
from engine.core.events import Sandbox
from engine.core.ports import Blobs
from engine.core.proof.request import EVERYTHING, TestRequest
from engine.core.snapshot import BASE, Base, CommandResult, Edit, SnapshotId
from engine.core.task import Access, Task
from engine.delivery import applying
from engine.delivery.lineage import Stage
from engine.execution.attending import UNATTENDED, Attending
from engine.execution.beyond import hidden_links
from engine.execution.caller import URL_MOUNT_POINT
from engine.execution.commands import Runner
from engine.files.entries import is_within, remove
from engine.files.secrets import is_secret
from engine.files.text import decode, printable
from engine.snapshots import diffs, placeholders, views
from engine.snapshots.base import open_base
from engine.snapshots.credentials import values_in_text
from engine.snapshots.edits import make_edits
from engine.snapshots.generated import generated_files
from engine.snapshots.git import is_url
from engine.snapshots.snapshot import Snapshot
from engine.snapshots.stored import StoredBase
from engine.workspace.garbage import run_folder


class Workspace:
    """Every call names a snapshot, and none changes one. What is on disk is only a cache.

    All text that comes out has a placeholder for each credential, and all text that goes in has them turned
    back. Only `content`, `patch` and `apply` deal in the real bytes.
    """

    def __init__(
        self,
        base: Base,
        *,
        home: Path,
        blobs: Blobs,
        run_id: str,
        task: Task,
        sandbox: Sandbox,
        stop: threading.Event | None = None,
    ) -> None:
        self.base = base
        self._home = home.resolve()
        self._run_id = run_id
        self.blobs = blobs
        self._root = URL_MOUNT_POINT if is_url(base.path) else base.path
        self._runner = Runner(base, self._home, run_folder(self._home, run_id), task, sandbox, stop)
        self.open = lru_cache(maxsize=8)(
            lambda snapshot: Snapshot(self._stored, blobs, snapshot, self.is_generated)
        )

    @property
    def runner(self) -> Runner:
        return self._runner

    @cached_property
    def _stored(self) -> StoredBase:
        return open_base(self.base, self._home, self.blobs)

    @cached_property
    def _generated(self) -> Callable[[str], bool]:
        return generated_files(self._stored, self._runner.task.generated)

    def is_generated(self, path: str) -> bool:
        """Whether the task's `generated` names the file, or the base marks it `linguist-generated`."""
        return self._generated(path)

    def files(self, snapshot: SnapshotId) -> Sequence[str]:
        return self.open(snapshot).paths

    def content(self, snapshot: SnapshotId, path: str) -> bytes | None:
        """The exact bytes; for a symlink, its target. Not for a model: use `text`."""
        file = self.open(snapshot).file(views.relative(path, self._root) or "")
        return file.data if file else None

    def text(self, snapshot: SnapshotId, path: str) -> str | None:
        """Decoded, with LF line ends. None for a missing, binary, secret or generated file, or a symlink."""
        inside = views.relative(path, self._root) or ""
        return None if self.is_generated(inside) else self.open(snapshot).text(inside)

    def list_folder(self, snapshot: SnapshotId, path: str) -> str:
        return self._view(path, lambda inside: views.list_folder(self.open(snapshot), inside))

    def search(self, snapshot: SnapshotId, pattern: str, path: str = "") -> str:
        return self._view(path, lambda inside: views.search(self.open(snapshot), pattern, inside))

    def read(self, snapshot: SnapshotId, path: str, start: int = 1, end: int | None = None) -> str:
        return self._view(path, lambda inside: views.read(self.open(snapshot), inside, start, end))

    def _view(self, path: str, show: Callable[[str], str]) -> str:
        if (inside := views.relative("" if path == "/" else path, self._root)) is None:
            return printable(f"{path[:200]} is outside the repository. Give a path from its root.")
        return printable(show(inside))

    def changed(self, before: SnapshotId, after: SnapshotId) -> tuple[str, ...]:
        return self.open(after).changed_since(self.open(before))

    def diff(
        self, before: SnapshotId, after: SnapshotId, *, paths: Sequence[str] | None = None, context: int = 3
    ) -> str:
        """To be read: decoded, and without the content of secret, binary or generated files."""
        changed = self.changed(before, after)
        wanted = [p for p in changed if paths is None or any(is_within(p, folder) for folder in paths)]
        return diffs.diff(self.open(before), self.open(after), wanted, context)

    def file_diffs(self, before: SnapshotId, after: SnapshotId) -> list[FileDiff]:
        """What `diff` shows, file by file and with the numbers of its lines."""
        old, new = self.open(before), self.open(after)
        return [diffs.file_diff(old, new, path, 3) for path in new.changed_since(old)]

    def patch(self, snapshot: SnapshotId) -> bytes:
        """For `git apply`: exact, with paths from the top of the git repository.

        A follow-up's patch has the earlier work too, unless the checkout has that.
        """
        start = applying.start_of_the_lacking(self.stages(), self.open(snapshot), self.base.path)
        return diffs.patch(start, self.open(snapshot), self.base.subfolder)

    def stages(self) -> list[Stage]:
        """The trees that the earlier runs started from, and then this run's base."""
        starts = self.base.starts
        runs = (*(start.run_id for start in starts), self._run_id)
        applied = [applying.is_applied(self._home, run_id) for run_id in runs]
        trees = (*(start.snapshot for start in starts), BASE)
        # Applying a run brings the work of all before it.
        return [Stage(self.open(tree), any(applied[max(at - 1, 0) :])) for at, tree in enumerate(trees)]

    def edit(self, snapshot: SnapshotId, edits: Sequence[Edit]) -> SnapshotId:
        """Makes all of the edits, or raises `EditRefused`."""
        return make_edits(self.open(snapshot), edits, self._root)

    def with_files_of(self, snapshot: SnapshotId, other: SnapshotId, paths: Iterable[str]) -> SnapshotId:
        """The snapshot in which these paths are as in `other`, be that absent."""
        return self.open(snapshot).with_files({path: self.open(other).file(path) for path in paths})

    def with_texts(self, snapshot: SnapshotId, texts: Mapping[str, str]) -> SnapshotId:
        """The snapshot in which these text files read otherwise. Each keeps its mode and encoding."""
        files, opened = {}, self.open(snapshot)
        for path, text in texts.items():
            if (file := opened.file(path)) and (old := decode(file.data)):
                real = credentials.restore(text, opened.values_for(text, values_in_text(old.raw)))
                files[path] = file._replace(data=old.spliced(0, len(old.text), real))
        return opened.with_files(files)

    def run(
        self,
        snapshot: SnapshotId,
        commands: Sequence[str],
        *,
        seconds: float,
        env: Mapping[str, str] = MappingProxyType({}),
        access: Access | None = None,
    ) -> tuple[CommandResult, ...]:
        """Runs every command, in order and each for up to `seconds`, on one clean copy of the snapshot.

        They get `access` if it is given, else the task's.
        """
        return tuple(result for result, _ in self._run(snapshot, commands, seconds, access, env, None))

    def test(
        self,
        snapshot: SnapshotId,
        commands: Sequence[str],
        *,
        seconds: float,
        request: TestRequest = EVERYTHING,
        access: Access | None = None,
        attending: Attending = UNATTENDED,
    ) -> tuple[tuple[CommandResult, Report | None], ...]:
        """Like `run`, with what each command's test runners said: None if it had none, and needs none."""
        return self._run(snapshot, commands, seconds, access, {}, request, attending)

    def _run(
        self,
        snapshot: SnapshotId,
        commands: Sequence[str],
        seconds: float,
        access: Access | None,
        env: Mapping[str, str],
        request: TestRequest | None,
        attending: Attending = UNATTENDED,
    ) -> tuple[tuple[CommandResult, Report | None], ...]:
        if not commands:
            return ()
        before, task = self.open(snapshot), self._runner.task
        if request:
            request = request.but(only=placeholders.with_values(before, task, request.only))
        real = placeholders.with_values(before, task, commands)
        ran = self._runner.run(
            before, real, seconds, access or task.access, env, tests=request, attending=attending
        )
        return tuple(
            (
                placeholders.result_as_shown(before, self.open(result.after), command, result),
                report and placeholders.report_as_shown(before, report),
            )
            for command, (result, report) in zip(commands, ran, strict=True)
        )

    def hidden_links(self) -> dict[str, str]:
        """The base's symlinks whose targets the sandbox hides, each with the path for `access.paths`."""
        if is_url(self.base.path) or not self._runner.chosen.isolates:
            return {}
        return hidden_links(self.open(BASE), Path(self.base.path), self._runner.task.access)

    def withheld_variables(self) -> Mapping[str, str]:
        """Those that `access.env` could give to commands, and does not. Their values are not for a model."""
        return self._runner.withheld_variables()

    def withheld_files(self) -> Mapping[str, bytes]:
        """The secret files of the user's folder that commands do not see. They are not for a model."""
        return self._runner.withheld_files(self.open(BASE))

    def borrowed_by_the_build(self) -> list[str]:
        """The user's ignored paths without which the base does not build. The task must have a `build`."""
        return self._runner.borrowed_by_the_build(self.open(BASE))

    def can_grant(self, path: Path) -> bool:
        """Whether this is a path of the user's, outside the project, to suggest for `access.paths`."""
        own = (self._home, Path(self._root), Path("/proc"), Path("/dev"), Path("/run"), Path("/var/run"))
        if any(map(path.is_relative_to, own)) or self._home.is_relative_to(path) or is_secret(str(path)):
            return False
        return os.path.isfile(path) or os.path.isdir(path)  # noqa: PTH112, PTH113 (these never raise)

    def apply(self, snapshot: SnapshotId) -> applying.Applied:
        """Merges into the user's checkout. On a conflict, raises `EngineError` and writes nothing."""
        return applying.apply(self.stages(), self.open(snapshot), self.base.path, self._home, self._run_id)

    def discard(self) -> None:
        remove(self._runner.folder)
