"""What the workspace's tests share: a project on disk, and short ways to say things about it."""

import os
import subprocess
import sys
from pathlib import Path

from engine.core.memory_log import MemoryBlobs
from engine.core.snapshot import BASE, Delete, Replace, Write
from engine.core.task import Task
from engine.workspace import Workspace, capture

PYTHON = os.path.realpath(sys.executable)


class Bench:
    def __init__(self, user):
        self.user = user
        self.repo = user / "my 项目"
        self.repo.mkdir()
        self.home = user / ".engine"
        self.blobs = MemoryBlobs()
        self.sandbox = "bubblewrap"
        self.image = None
        self.start_seconds = 1
        """Enough for a command to have begun."""

    def write(self, files):
        put(self.repo, files)

    def git(self, *arguments):
        return git(self.repo, *arguments)

    def commit(self, files):
        commit(self.repo, files)

    def capture(self, repo=None):
        return capture(str(repo or self.repo), self.home, self.blobs)

    def open(self, files=None, *, base=None, home=None, stop=None, **task):
        self.write(files or {})
        return Workspace(
            base or self.capture(),
            home=home or self.home,
            blobs=self.blobs,
            run_id="run-1",
            task=Task(goal="Mend it.", image=self.image, **task),
            sandbox=self.sandbox,
            stop=stop,
        )


def put(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            path.symlink_to(content)
            continue
        data = content.encode() if isinstance(content, str) else content
        path.write_bytes(data)
        if data.startswith(b"#!"):
            path.chmod(0o755)


def git(root, *arguments, stdin=None):
    settings = ["user.name=Test", "user.email=test@example.com", "protocol.file.allow=always"]
    argv = ["git", *(word for setting in settings for word in ("-c", setting)), *arguments]
    return subprocess.run(argv, cwd=root, input=stdin, check=True, capture_output=True).stdout.decode()


def commit(root, files):
    put(root, files)
    git(root, "init", "--quiet", "--template=")
    git(root, "add", "--all")
    git(root, "commit", "--quiet", "--message=Work")


def everything(root):
    """Each file under `root`, those of git included."""
    return {
        str(path.relative_to(root)): (
            path.readlink() if path.is_symlink() else (path.read_bytes(), os.access(path, os.X_OK))
        )
        for path in root.rglob("*")
        if path.is_symlink() or path.is_file()
    }


def run(workspace, command, snapshot=BASE, seconds=30, **options):
    (result,) = workspace.run(snapshot, [command], seconds=seconds, **options)
    return result


def replace(path, search, replacement):
    return Replace(tool="replace", path=path, search=search, replacement=replacement)


def write(path, content):
    return Write(tool="write", path=path, content=content)


def delete(path):
    return Delete(tool="delete", path=path)


def private_key():
    """Shaped like one, and put together here so that no scanner takes this file for a leak."""
    label = "PRIVATE " + "KEY"
    return f"-----BEGIN {label}-----\n{'made0up' * 9}\n-----END {label}-----\n"
