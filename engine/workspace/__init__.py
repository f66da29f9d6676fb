"""Snapshots of a repository, edits to them, and commands run on them in a sandbox."""

from engine.sandbox import sandbox_problem
from engine.workspace.applying import Applied
from engine.workspace.base import capture
from engine.workspace.edits import EditRefused
from engine.workspace.garbage import collect_garbage
from engine.workspace.workspace import Workspace

__all__ = ["Applied", "EditRefused", "Workspace", "capture", "collect_garbage", "sandbox_problem"]
