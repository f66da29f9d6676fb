"""A small git repository with a branch to review."""

import subprocess

from tests.support.bench import write_files

PAGES = "def count(total, size):\n    return total // size\n"
MENDED = "def count(total, size):\n    return -(-total // size)\n"
BROKEN = "def count(total, size):\n    return total // size + 1\n"
TESTS = """\
from unittest import TestCase

from pages import count


class Pages(TestCase):
    def test_full_pages(self):
        self.assertEqual(count(4, 2), 2)
"""
LAST_PAGE = "\n    def test_last_page(self):\n        self.assertEqual(count(5, 2), 3)\n"
MESSAGE = "Count the last page"


def git(folder, *words):
    who = ["-c", "user.name=t", "-c", "user.email=t@localhost"]
    return subprocess.check_output(["git", *who, *words], cwd=folder, text=True).strip()


def commit(folder, files, message=MESSAGE):
    git(write_files(folder, files), "add", "--all")
    git(folder, "commit", "-qm", message)
    return folder


def started(parent, files=()):
    """On a new branch, `feature`, that has nothing of its own yet."""
    (folder := parent / "project").mkdir()
    git(folder, "init", "-qb", "main")
    commit(folder, {"pages.py": PAGES, "test_pages.py": TESTS, **dict(files)}, "Start")
    git(folder, "switch", "-qc", "feature")
    return folder


def broken(parent, files=()):
    """The branch mends one case, and breaks another."""
    return commit(started(parent, files), {"pages.py": BROKEN, "test_pages.py": TESTS + LAST_PAGE})
