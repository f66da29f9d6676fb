"""A repository's own instructions for agents. They are read from the base, so no change can write its own."""

import posixpath

from engine.core import chat
from engine.core.snapshot import BASE
from engine.llm.context import clip, estimate_tokens
from states.prompts import render
from states.tools import Tools

NAMES = ("AGENTS.md", "CLAUDE.md")
"""In each folder, the first that is there counts."""
_LEAST_TOKENS = 200


def conventions(tools: Tools, role: chat.Role) -> str:
    """Those of the root, and of the folders that the work is in. Before there is a plan, of any folder."""
    run, workspace = tools.run, tools.services.workspace
    if workspace is None:
        return ""
    files = {posixpath.dirname(path) for path in workspace.files(BASE) if path.endswith(NAMES)}
    at_work = (*run.planned_files, *workspace.changed(BASE, run.pointer.snapshot))
    room, shown, others = tools.room(role, 0.1, 4000), {}, []
    for folder in sorted(files, key=lambda folder: (len(folder.split("/")), folder)):
        paths = (posixpath.join(folder, name) for name in NAMES)
        path, text = next(((path, text) for path in paths if (text := workspace.text(BASE, path))), ("", ""))
        applies = not folder or role == "planner" or any(each.startswith(f"{folder}/") for each in at_work)
        if text and applies and room >= _LEAST_TOKENS:
            shown[path] = clip(text, room)
            room -= estimate_tokens(shown[path])
        elif text and applies:
            others.append(path)
    return render("conventions", shown=shown, others=others) if shown else ""
