"""The base: a private copy of the user's tree, taken once and never changed."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from engine.causes import Cause
from engine.core.frozen import digest
from engine.core.ports import Blobs
from engine.core.snapshot import Base
from engine.errors import EngineError, Halt, InputError
from engine.files.entries import Entry, File, check_paths, read_file, remove
from engine.snapshots.checkout import Checkout
from engine.snapshots.credentials import credentials_among
from engine.snapshots.git import Repository, clone, is_url, without_credentials
from engine.snapshots.ignore import IgnoreRules
from engine.snapshots.stored import (
    StoredBase,
    find_base,
    read_note,
    staging,
    store_base,
    store_checkout,
    write_note,
)

RECIPE_FILES = 1_000
RECIPE_BYTES = 8_000_000
"""Uncommitted work beyond this stays on the host that took the base, to keep Redis small."""


def capture(repo: str, home: Path, blobs: Blobs) -> Base:
    """Takes the base from a folder as it stands, or from the default branch of a git URL."""
    home = home.resolve()
    try:
        return _capture_url(repo, None, home) if is_url(repo) else _capture_folder(repo, home, blobs)
    except OSError as error:
        raise EngineError(f"Could not copy {repo} into {home}: {error}") from error


def open_base(base: Base, home: Path, blobs: Blobs) -> StoredBase:
    """Opens the copy of the base under `home`, and rebuilds it first if it was taken on another host."""
    if stored := find_base(base.tree, home):
        return stored
    causes = []
    for rebuild in (_from_source, _from_recipe):
        try:
            rebuild(base, home, blobs)
        except (EngineError, OSError) as error:
            causes.append(f"\n{error}")
        if stored := find_base(base.tree, home):
            return stored
    raise Halt(Cause.BASE_MISSING, path=base.path, errors="".join(causes))


def _capture_url(url: str, commit: str | None, home: Path) -> Base:
    if without_credentials(url) != url:
        raise InputError(
            f"The URL of {without_credentials(url)} holds a user name or token, which would be stored with "
            "the run. Leave it out, and let a git credential helper or an SSH key sign in."
        )
    with staging(home) as folder:
        clone(url, commit, folder, submodules=True)
        checkout = Checkout(folder, home)
        # All files are tracked, and this host's own patterns must not change the base's name.
        tree = store_base(checkout.files(), _own_rules(checkout), home, url).tree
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
    repository, stamp = checkout.repository, checkout.stamp()
    commit = repository.shared_commit() if repository else None
    seen = stamp and digest(stamp, commit, repository and (repository.commit("HEAD"), repository.origin()))
    if base := _unchanged_base(checkout, seen, home, blobs):
        return base
    base = _base_record(store_checkout(checkout, home), root, commit, blobs)
    recipe = blobs.get(base.recipe).decode() if base.recipe else None
    write_note(home, f"all of {root}", base.tree, json.dumps([seen, base.model_dump(), recipe]).encode())
    return base


def _unchanged_base(checkout: Checkout, seen: str | None, home: Path, blobs: Blobs) -> Base | None:
    """The folder's last base, if no file was touched since. That saves reading git's index and commit."""
    stored, note = read_note(home, f"all of {checkout.root}")
    with suppress(ValueError):
        before, base, recipe = json.loads(note)
        if not (stored and seen and seen == before):
            return None
        if recipe:
            written = json.loads(recipe)["written"]
            if written != {path: [file.mode, blobs.put(file.data)] for path, file in checkout.files(written)}:
                return None
            blobs.put(recipe.encode())
        return Base.model_validate(base)
    return None


def base_of(
    files: Iterable[tuple[str, File]],
    rules: IgnoreRules,
    root: Path,
    commit: str | None,
    home: Path,
    blobs: Blobs,
) -> Base:
    """A base for the folder `root` that has these files, whatever is checked out there."""
    return _base_record(store_base(files, rules, home, str(root)), root, commit, blobs)


def rebased(
    base: Base,
    files: Iterable[tuple[str, File]],
    rules: IgnoreRules,
    cloned: Mapping[str, Entry],
    home: Path,
    blobs: Blobs,
) -> Base:
    """Like `base_of`, for a base that was taken from a URL. `cloned` lists the files of its commit."""
    stored = store_base(files, rules, home, base.path)
    return base.but(tree=stored.tree, recipe=_recipe(stored, cloned, blobs))


def _base_record(stored: StoredBase, root: Path, commit: str | None, blobs: Blobs) -> Base:
    if root.is_dir():
        stored.sign_of(str(root)).touch()
    repository, subfolder = Repository.around(root), stored.rules.subfolder
    committed = repository.committed(commit, subfolder) if repository and commit else {}
    return Base(
        path=str(root),
        tree=stored.tree,
        subfolder=subfolder,
        origin=(repository.origin() or str(repository.top)) if repository and committed else None,
        commit=commit if committed else None,
        recipe=_recipe(stored, committed, blobs),
        head=repository.commit("HEAD") if repository else None,
    )


def _recipe(stored: StoredBase, committed: Mapping[str, Entry], blobs: Blobs) -> str | None:
    """How the base differs from the commit, for a worker that has only the commit."""
    dirty = [path for path, entry in stored.entries.items() if committed.get(path) != entry]
    if len(dirty) > RECIPE_FILES or sum(stored.place(p).lstat().st_size for p in dirty) > RECIPE_BYTES:
        return None
    if set(dirty).intersection(stored.secret_fixtures):
        return None  # An uncommitted edit to a secret fixture may be a real secret.
    if any(credentials_among(stored.credentials.of_file(path)) for path in dirty):
        return None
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
        store_checkout(Checkout(Path(base.path), home), home)


def _from_recipe(base: Base, home: Path, blobs: Blobs) -> None:
    if not base.recipe:
        return
    recipe = json.loads(blobs.get(base.recipe))
    with staging(home) as folder:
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

        store_base(files(), IgnoreRules(recipe["ignore"], base.subfolder), home, base.path)


def _clone_nearest(base: Base, origin: str, folder: Path) -> None:
    """Clones from the user's own repository if it is here, since the commit may never have been pushed."""
    if local := Repository.around(Path(base.path)):
        with suppress(EngineError):
            clone(str(local.top), base.commit, folder, submodules=False)
            return
        remove(folder / ".git")
    clone(origin, base.commit, folder, submodules=False)
