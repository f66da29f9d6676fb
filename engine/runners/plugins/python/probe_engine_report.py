"""One runner's report: a line of JSON for each test, and a last line to say that it finished."""

import os
from functools import lru_cache
from json import dumps, load
from os import write  # By name, so that a test which mocks the module does not catch our calls.

from probe_engine_board import PLUGINS, board

VARIABLE = "PROBE_ENGINE_REPORTS"
MESSAGE_CHARACTERS = 4000

with open(os.path.join(PLUGINS, "request.json"), encoding="utf-8") as _file:
    REQUEST = load(_file)
HAS_BATCH = os.path.exists(os.path.join(PLUGINS, "batch.json"))

real_path = lru_cache(maxsize=None)(os.path.realpath)


def claim(runner):
    """A report, or None inside another runner's tests: that one has taken the variable away."""
    folder = os.environ.pop(VARIABLE, None)
    return Report(folder, runner) if folder and os.path.isdir(folder) else None


class Wanted:
    """`only` has, for each file to run, the names to run in it. An empty name stands for all.

    A name may be that of a class, which stands for its tests, or of a subtest, which stands for its parent.
    """

    def __init__(self, only):
        self._names = {file: set(names) for file, names in only.items() if names}
        self._owners = {
            file: {owner for name in names for owner in _with_owners(name)} for file, names in only.items()
        }

    def has(self, file, name=None):
        """Without a name, whether any test of the file is wanted."""
        file = real_path(file)
        names = self._names.get(file)
        if name is None or not names:
            return bool(names)
        return "" in names or name in self._owners[file] or not names.isdisjoint(_with_owners(name))


def _with_owners(name):
    parts = name.split("::")
    return ["::".join(parts[:end]) for end in range(1, len(parts) + 1)]


class Report:
    def __init__(self, folder, runner):
        self._folder = folder
        self._path = os.path.join(folder, os.urandom(8).hex() + "." + runner)
        self._file = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644)
        self.only, self.stop_at_failure = REQUEST["only"], REQUEST["stop_at_failure"]
        self.list_only = REQUEST["list_only"]
        self._subtests = {}

    def subtest_name(self, file, parent, description):
        """Subtests may share a description, so later ones are numbered."""
        key = file, parent, description
        count = self._subtests[key] = self._subtests.get(key, 0) + 1
        return parent + "::" + description + (" #" + str(count) if count > 1 else "")

    def expect(self, total):
        """Says how many tests are going to run. For a batch of mutants, that is not known."""
        if not HAS_BATCH:
            self._write({"total": total})

    def add(self, file, name, outcome, message="", loads=True):
        message = message[:MESSAGE_CHARACTERS]
        self._write({"file": file, "name": name, "outcome": outcome, "message": message, "loads": loads})

    def add_mutant(self, result):
        with open(os.path.join(self._folder, "batch.results"), "a") as file:
            file.write(dumps(result) + "\n")

    def close(self, finished):
        if finished:
            self._write({"finished": True})
        os.close(self._file)
        board.settle()
        os.environ[VARIABLE] = self._folder

    def discard(self):
        self.close(False)
        os.unlink(self._path)

    def _write(self, record):
        write(self._file, (dumps(record) + "\n").encode())
