"""Making a run's change a commit on a new branch, without touching the working tree or the index."""

import os
import tempfile
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from engine.core.snapshot import Base
from engine.delivery.applying import Applied, checkout_at
from engine.delivery.lineage import merge_base
from engine.delivery.merge import MergeConflict, merge_file
from engine.delivery.transaction import locked, scratch_folder
from engine.errors import EngineError, InputError
from engine.files.entries import Entry, File, folders_of, is_within, join, parents, write_file
from engine.snapshots.git import SUBMODULE, Repository, git
from engine.snapshots.snapshot import Snapshot

_INSTEAD = "Apply without --branch, and commit the result yourself."
# The private work tree is whole and has true modes, whatever holds of the user's.
_STAGING = (
    "core.fileMode=true",
    "core.ignoreCase=false",
    "core.safecrlf=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
)


def make_branch(
    snapshot: Snapshot,
    base: Base,
    home: Path,
    *,
    name: str,
    submitted: float,
    message: Callable[[bool], str],
    earlier: Sequence[Snapshot] = (),
) -> Applied:
    """`message` is told whether the commit differs from the verified tree.

    `earlier` has the trees that a follow-up's earlier runs started from. The commit gets their work too.
    """
    root = checkout_at(base.path)
    if not (repository := Repository.around(root)):
        raise InputError(f"{root} is not in a git repository, so it can have no branch. Leave out --branch.")
    subfolder = "/".join(root.relative_to(repository.top).parts)
    try:
        with locked(home), tempfile.TemporaryDirectory(dir=scratch_folder(home)) as folder:
            start = _start(repository, base, submitted)
            _check_name(repository, name)
            _check_identity(repository)
            index = _Index(repository, start, Path(folder))
            changed = {path for tree in (*earlier, snapshot) for path in tree.changes}
            paths = {join(subfolder, path): path for path in sorted(changed)}
            *before, after = (
                {full: file(path) for full, path in paths.items()}
                for file in (*(tree.file for tree in earlier), snapshot.base.file, snapshot.file)
            )
            merged = _merged(index, before, after)
            if not merged:
                raise InputError(f"No branch was made: the run changes nothing in commit {start[:10]}.")
            tree, differs = index.tree(merged), _differs(index, merged, snapshot, subfolder)
            create = ("-c", "i18n.commitEncoding=UTF-8", "commit-tree", "--no-gpg-sign", "-p", start, tree)
            commit = _git(repository.top, *create, given=message(differs).encode(errors="replace"))
            # The empty old value makes git refuse a branch that has appeared meanwhile.
            _git(repository.top, "update-ref", "-m", "engine apply", f"refs/heads/{name}", commit, "")
    except OSError as error:
        raise EngineError(f"Could not make a branch in {repository.top}: {error}") from error
    return Applied(tuple(sorted(paths[full] for full in merged)), differs)


class _Index:
    """An index and a work tree of our own, over the repository's objects and settings."""

    def __init__(self, repository: Repository, start: str, folder: Path) -> None:
        self.repository, self.folder, self._start = repository, folder, start
        self.committed = repository.committed(start, "", submodules=True)
        self.modules = {path for path, entry in self.committed.items() if entry.mode == SUBMODULE}
        shared = repository.top / _git(repository.top, "rev-parse", "--git-common-dir")
        (folder / "HEAD").write_text(f"{start}\n")
        (folder / "commondir").write_bytes(bytes(shared) + b"\n")
        # The last value is the one that `git` of this package adds.
        autocrlf = _git(repository.top, "config", "--type=bool-or-str", "--get-all", "core.autocrlf").split()
        settings = (*_STAGING, *(f"core.autocrlf={value}" for value in autocrlf[:-1]))
        self._options = [f"--git-dir={folder}", *(word for each in settings for word in ("-c", each))]
        names = repository.line("config", "--name-only", "--get-regexp", r"^filter\.") or ""
        self._drivers = {name.removeprefix("filter.").rpartition(".")[0] for name in names.splitlines()}

    def added(self, files: Mapping[str, File | None]) -> dict[str, Entry]:
        """The files as `git add` would store them, line ends and all, but for those that need a filter."""
        present = {path: file for path, file in files.items() if file}
        if not present:
            return {}
        work = Path(tempfile.mkdtemp(dir=self.folder))
        for path, file in present.items():
            write_file(work / path, file)
        self._git("read-tree", self._start)
        words = self._git("check-attr", "-z", "--stdin", "filter", work=work, given=_listed(present)).split(
            "\0"
        )
        filters = dict(zip(words[::3], words[2::3], strict=False))
        plain = {path for path in present if filters[path] not in self._drivers}
        self._git("update-index", "--add", "--replace", "-z", "--stdin", work=work, given=_listed(plain))
        rows = (row.partition("\t") for row in self._git("ls-files", "-z", "--stage").split("\0"))
        return {path: Entry(*facts.split()[:2]) for facts, _, path in rows if path in plain}

    def tree(self, entries: Mapping[str, Entry | None]) -> str:
        """That of the starting commit, with these paths written or deleted."""
        gone = [f"0 {'0' * len(self._start)}\t{path}" for path, entry in entries.items() if not entry]
        written = [f"{entry.mode} {entry.oid}\t{path}" for path, entry in entries.items() if entry]
        self._git("read-tree", self._start)
        self._git("update-index", "-z", "--index-info", given=_listed(gone + written))
        return self._git("write-tree", "--missing-ok")  # A partial clone lacks files that we do not touch.

    def _git(self, *arguments: str, work: Path | None = None, given: bytes = b"") -> str:
        work = work or self.folder
        return _git(work, *self._options, f"--work-tree={work}", *arguments, given=given)


def _merged(
    index: _Index, before: Sequence[Mapping[str, File | None]], after: Mapping[str, File | None]
) -> dict[str, Entry | None]:
    """The entries that change when the run's change is taken onto the commit. `before` has each start."""
    committed, repository = index.committed, index.repository
    if inside := sorted(path for path in after if index.modules.intersection((path, *parents(path)))):
        raise EngineError(f"No branch was made: a submodule holds {', '.join(inside)}. {_INSTEAD}")
    added = index.added(after)
    if filtered := sorted(path for path, file in after.items() if file and path not in added):
        raise EngineError(
            f"No branch was made: git stores {', '.join(filtered)} through a filter, such as Git LFS, "
            f"which the engine does not run. {_INSTEAD}"
        )
    started = {path: committed[path] for path in after if path in committed}
    # What a filter stores cannot be compared, so such a file is deleted as it was committed.
    based = (
        {path: entry for path, entry in started.items() if files[path]} | index.added(files)
        for files in before
    )
    *bases, ours, theirs = (repository.files(side) for side in (*based, started, added))
    entries: dict[str, Entry | None] = {}
    conflicts = set()
    for path in after:
        versions = [files.get(path) for files in bases]
        base = versions[merge_base(versions, ours.get(path), [False] * len(versions), index.folder)]
        if base == theirs.get(path):
            continue
        try:
            file = merge_file(base, ours.get(path), theirs.get(path), index.folder)
        except MergeConflict:
            conflicts.add(path)
            continue
        if file == ours.get(path):
            continue
        if file is None or file == theirs[path]:
            entries[path] = added.get(path)
        else:
            oid = _git(repository.top, "hash-object", "-w", "--no-filters", "--stdin", given=file.data)
            entries[path] = Entry(file.mode, oid)
    files = {path for path, entry in {**committed, **entries}.items() if entry}
    folders = folders_of(files)
    conflicts |= {path for path in files & entries.keys() if path in folders or files & {*parents(path)}}
    if conflicts:
        raise EngineError(
            f"No branch was made: the run's change to {', '.join(sorted(conflicts))} builds on work that was "
            f"not committed when it started. {_INSTEAD}"
        )
    return entries


def _differs(index: _Index, merged: Mapping[str, Entry | None], snapshot: Snapshot, subfolder: str) -> bool:
    """Whether the verified tree holds work that the new commit lacks: a new, changed or deleted file."""
    committed = {path: entry for path, entry in {**index.committed, **merged}.items() if entry}
    paths = {join(subfolder, path): path for path in snapshot.paths}
    own = {full: path for full, path in paths.items() if not index.modules.intersection(parents(full))}
    absent = (path for path in committed.keys() - own.keys() - index.modules if is_within(path, subfolder))
    # A secret is in no base, but is still on disk.
    deleted = (path for path in absent if not os.path.lexists(index.repository.top / path))
    if own.keys() - committed.keys() or any(deleted):
        return True
    unlike = {
        full: snapshot.file(path) for full, path in own.items() if committed[full] != snapshot.entry(path)
    }
    return any(entry.oid != committed[path].oid for path, entry in index.added(unlike).items())


def _start(repository: Repository, base: Base, submitted: float) -> str:
    """Where HEAD stood at submission. For a base that does not say, the reflog may."""
    logged = None if base.head else repository.commit(f"HEAD@{{{int(submitted)}}}")
    if logged and (not base.commit or repository.line("merge-base", base.commit, logged) == base.commit):
        return logged
    known = base.head or base.commit
    if start := repository.commit(known or "HEAD"):
        return start
    if known:
        raise EngineError(f"{repository.top} lacks commit {known[:10]}, where the run began. {_INSTEAD}")
    raise InputError(f"{repository.top} has no commit yet for a branch to start from. {_INSTEAD}")


def _check_name(repository: Repository, name: str) -> None:
    # git would expand a name such as `@{-1}`, so it must come back as it went in.
    if "\0" in name or name == "@" or repository.line("check-ref-format", "--branch", name) != name:
        raise InputError(f"{name!r} is not a valid name for a branch. Give one like fix/rounding.")
    ref = f"refs/heads/{name}"
    if repository.commit(ref) or repository.line("symbolic-ref", "--quiet", "HEAD") == ref:
        raise InputError(f"The branch {name} exists already. Give another name.")


def _check_identity(repository: Repository) -> None:
    for role in ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT"):
        if not repository.line("-c", "user.useConfigOnly=true", "var", role):
            raise InputError(
                "git does not know whose commit this would be. "
                "Set `git config user.name` and `git config user.email`."
            )


def _listed(lines: Collection[str]) -> bytes:
    return b"".join(os.fsencode(line) + b"\0" for line in lines)


def _git(folder: Path, *arguments: str, given: bytes = b"") -> str:
    done = git(*arguments, cwd=folder, given=given)
    if done.returncode:
        raise EngineError(f"No branch was made. git says: {done.stderr.decode(errors='replace').strip()}")
    return os.fsdecode(done.stdout).removesuffix("\n")
