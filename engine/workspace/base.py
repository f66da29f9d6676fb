"""The base: a private copy of the user's tree, taken once and never changed."""

import hashlib
import json
import os
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from pathlib import Path

from engine.causes import Cause
from engine.core.ports import Blobs
from engine.core.snapshot import Base
from engine.errors import EngineError, Halt, InputError
from engine.files.entries import Entry, File, check_paths, folders_of, publish, read_file, remove, write_file
from engine.files.secrets import is_fixture, is_secret
from engine.workspace.checkout import Checkout
from engine.workspace.git import Repository, clone, is_url, without_credentials
from engine.workspace.ignore import IgnoreRules

RECIPE_FILES = 1_000
RECIPE_BYTES = 8_000_000
"""Uncommitted work beyond this stays on the host that took the base, to keep Redis small."""


def bases_folder(home: Path) -> Path:
    return home / "workspace/bases"


class StoredBase:
    def __init__(self, folder: Path) -> None:
        index = json.loads((folder / "index.json").read_bytes())
        self.root = folder / "files"
        self.entries = {path: Entry(*entry) for path, entry in index["files"].items()}
        self.rules = IgnoreRules(index["ignore"], index["subfolder"])
        self.secret_fixtures: list[str] = index["secret_fixtures"]

    def file(self, path: str) -> File | None:
        if path not in self.entries:
            return None
        if file := read_file(self.root / path):
            return file
        raise Halt(Cause.BASE_DAMAGED, path=path, folder=self.root.parent)

    def outdate_builds(self, checkout: Path) -> None:
        """Makes each file that the user has changed since look new, or `make` would trust their build."""
        taken, now = (self.root.parent / "index.json").stat().st_mtime_ns, time.time_ns()
        for path in self.entries:
            with suppress(OSError):
                if os.lstat(f"{checkout}/{path}").st_ctime_ns < taken:
                    continue
            with suppress(FileNotFoundError):
                os.utime(self.root / path, ns=(now, now), follow_symlinks=False)

    @cached_property
    def names(self) -> dict[str, set[str]]:
        """The entries of each folder."""
        names: dict[str, set[str]] = {"": set()}
        for path in (*self.entries, *folders_of(self.entries)):
            folder, _, name = path.rpartition("/")
            names.setdefault(folder, set()).add(name)
        return names


_load = lru_cache(maxsize=4)(StoredBase)


def capture(repo: str, home: Path, blobs: Blobs) -> Base:
    """Takes the base from a folder as it stands, or from the default branch of a git URL."""
    home = home.resolve()
    try:
        return _capture_url(repo, None, home) if is_url(repo) else _capture_folder(repo, home, blobs)
    except OSError as error:
        raise EngineError(f"Could not copy {repo} into {home}: {error}") from error


def open_base(base: Base, home: Path, blobs: Blobs) -> StoredBase:
    """This home's copy of the base, rebuilt if another home took it."""
    folder = bases_folder(home) / base.tree
    if not folder.exists():
        causes = []
        for rebuild in (_from_source, _from_recipe):
            try:
                rebuild(base, home, blobs)
            except (EngineError, OSError) as error:
                causes.append(f"\n{error}")
            if folder.exists():
                break
        else:
            raise Halt(Cause.BASE_MISSING, path=base.path, errors="".join(causes))
    return _load(folder)


def _capture_url(url: str, commit: str | None, home: Path) -> Base:
    if without_credentials(url) != url:
        raise InputError(
            f"The URL of {without_credentials(url)} holds a user name or token, which would be stored with "
            "the run. Leave it out, and let a git credential helper or an SSH key sign in."
        )
    with _staging(home) as folder:
        clone(url, commit, folder, submodules=True)
        checkout = Checkout(folder, home)
        # All files are tracked, and this host's own patterns must not change the base's name.
        tree = store_base(checkout.files(), _own_rules(checkout), home)
        return Base(path=url, tree=tree, origin=url, commit=Repository(folder).shared_commit())


def _own_rules(checkout: Checkout) -> IgnoreRules:
    texts = dict(checkout.rules.texts)
    texts[""] = texts.get("", "").removeprefix(Repository(checkout.root).excludes())
    return IgnoreRules({folder: text for folder, text in texts.items() if text})


def _capture_folder(repo: str, home: Path, blobs: Blobs) -> Base:
    root = Path(repo).expanduser().resolve()
    if not root.is_dir():
        raise InputError(f"The repository {root} is not a folder. Set `repo` to a folder or a git URL.")
    if root == home or root == root.parent or not os.access(root, os.R_OK | os.X_OK):
        raise InputError(f"{root} cannot serve as the repository. Set `repo` to the project's own folder.")
    checkout = Checkout(root, home)
    commit = checkout.repository.shared_commit() if checkout.repository else None
    return _described(_keep(checkout, home), root, commit, home, blobs)


def base_of(
    files: Iterable[tuple[str, File]],
    rules: IgnoreRules,
    root: Path,
    commit: str | None,
    home: Path,
    blobs: Blobs,
) -> Base:
    """A base for the folder `root` that has these files, whatever is checked out there."""
    return _described(store_base(files, rules, home), root, commit, home, blobs)


def rebased(
    base: Base,
    files: Iterable[tuple[str, File]],
    rules: IgnoreRules,
    cloned: Mapping[str, Entry],
    home: Path,
    blobs: Blobs,
) -> Base:
    """As `base_of`, for a base that was taken from a URL, whose commit has the entries `cloned`."""
    tree = store_base(files, rules, home)
    return base.but(tree=tree, recipe=_recipe(_in_use(tree, home), cloned, blobs))


def _in_use(tree: str, home: Path) -> StoredBase:
    os.utime(bases_folder(home) / tree)  # Tells the garbage collector.
    return _load(bases_folder(home) / tree)


def _described(tree: str, root: Path, commit: str | None, home: Path, blobs: Blobs) -> Base:
    stored = _in_use(tree, home)
    repository, subfolder = Repository.around(root), stored.rules.subfolder
    committed = repository.committed(commit, subfolder) if repository and commit else {}
    return Base(
        path=str(root),
        tree=tree,
        subfolder=subfolder,
        origin=(repository.origin() or str(repository.top)) if repository and committed else None,
        commit=commit if committed else None,
        recipe=_recipe(stored, committed, blobs),
        head=repository.commit("HEAD") if repository else None,
    )


def _keep(checkout: Checkout, home: Path) -> str:
    # Reading is far cheaper than writing, and several tasks are often submitted on one tree.
    tree = _name(_index(checkout.files(), checkout.rules))
    try:
        os.utime(bases_folder(home) / tree)  # Tells the garbage collector that it is in use.
    except FileNotFoundError:
        return store_base(checkout.files(), checkout.rules, home)
    return tree


def _recipe(stored: StoredBase, committed: Mapping[str, Entry], blobs: Blobs) -> str | None:
    """How the base differs from the commit, for a worker that has only the commit."""
    dirty = [path for path, entry in stored.entries.items() if committed.get(path) != entry]
    if len(dirty) > RECIPE_FILES or sum((stored.root / p).lstat().st_size for p in dirty) > RECIPE_BYTES:
        return None
    if set(dirty).intersection(stored.secret_fixtures):
        return None  # What the user has typed into one may be real.
    recipe = {
        "ignore": stored.rules.texts,
        "removed": sorted(committed.keys() - stored.entries.keys()),
        "written": {path: (file.mode, blobs.put(file.data)) for path in dirty if (file := stored.file(path))},
    }
    return blobs.put(json.dumps(recipe, sort_keys=True).encode())


def _from_source(base: Base, home: Path, blobs: Blobs) -> None:
    if is_url(base.path):
        _capture_url(base.path, base.commit, home)
    elif not base.recipe and Path(base.path).is_dir():
        _keep(Checkout(Path(base.path), home), home)


def _from_recipe(base: Base, home: Path, blobs: Blobs) -> None:
    if not base.recipe:
        return
    recipe = json.loads(blobs.get(base.recipe))
    with _staging(home) as folder:
        committed: dict[str, Entry] = {}
        if base.origin and base.commit:
            _clone_nearest(base, base.origin, folder)
            committed = Repository(folder).committed(base.commit, base.subfolder)
        unchanged = committed.keys() - recipe["removed"] - recipe["written"].keys()
        check_paths(unchanged | recipe["written"].keys())

        def files() -> Iterator[tuple[str, File]]:
            for path in unchanged:
                if file := read_file(folder / base.subfolder / path):
                    yield path, file
            for path, (mode, blob) in recipe["written"].items():
                yield path, File(mode, blobs.get(blob))

        store_base(files(), IgnoreRules(recipe["ignore"], base.subfolder), home)


def _clone_nearest(base: Base, origin: str, folder: Path) -> None:
    """A commit that was never pushed is only in the user's own repository."""
    if local := Repository.around(Path(base.path)):
        with suppress(EngineError):
            clone(str(local.top), base.commit, folder, submodules=False)
            return
        remove(folder / ".git")
    clone(origin, base.commit, folder, submodules=False)


def store_base(files: Iterable[tuple[str, File]], rules: IgnoreRules, home: Path) -> str:
    with _staging(home) as folder:
        root = folder / "files"
        root.mkdir()

        def copied() -> Iterator[tuple[str, File]]:
            for path, file in files:
                write_file(root / path, file)
                yield path, file

        index = _index(copied(), rules)
        (folder / "index.json").write_bytes(index)
        publish(folder, folder.with_name(_name(index)))
        return _name(index)


def _index(files: Iterable[tuple[str, File]], rules: IgnoreRules) -> bytes:
    entries, fixtures = {}, []
    for path, file in files:
        entries[path] = file.entry
        if is_fixture(path) and is_secret(path, file.data):
            fixtures.append(path)
    index = {
        "files": entries,
        "secret_fixtures": sorted(fixtures),
        "ignore": rules.texts,
        "subfolder": rules.subfolder,
    }
    return json.dumps(index, sort_keys=True, separators=(",", ":")).encode()


def _name(index: bytes) -> str:
    return hashlib.sha256(index).hexdigest()[:32]


@contextmanager
def _staging(home: Path) -> Iterator[Path]:
    bases_folder(home).mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="staging-", dir=bases_folder(home)))
    try:
        yield folder
    finally:
        remove(folder)
