"""Small tasks, and a scripted model for them that keeps no state, so that it can be asked anything twice."""

import json
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tests.support import replies

CHECK = "sh check.sh"
STORIES = ("plain", "explore", "retry", "revise", "hopeless")
"""How a run goes: at once, in several turns, on its second attempt, on its second plan, or never."""

_FIX = replies.replace("greeting.txt", "helo", "hello")


def environment(home: Path, model_url: str) -> dict[str, str]:
    """Settings that reach nothing but this home and this model."""
    tools = os.environ.get("ENGINE_TOOLS", str(Path(sys.prefix) / "tools"))
    own = {
        "ENGINE_HOME": str(home),
        "ENGINE_TOOLS": tools,
        "ENGINE_REDIS_URL": "",
        "ENGINE_MODEL": "scripted",
    }
    return own | {"OPENAI_BASE_URL": model_url, "OPENAI_API_KEY": "made-up-key-for-loopback"}


def write_project(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "greeting.txt").write_text("helo\n")
    # A file that only the check mentions would be taken for one that judges the work.
    (folder / "greet.sh").write_text("cat greeting.txt\n")
    (folder / "check.sh").write_text("grep -qx hello greeting.txt || { echo not-a-greeting; exit 1; }\n")
    return folder


def write_task(folder: Path, number: int, story: str = "plain", **more: object) -> Path:
    if not (folder / "project").exists():
        write_project(folder / "project")
    task = {"goal": f"Spell the greeting right (case {number}, {story}).", "repo": "project", "verify": CHECK}
    path = folder / f"task-{number}.yaml"
    path.write_text(json.dumps(task | more))
    return path


def role_of(body: dict[str, Any]) -> str:
    schema = json.dumps(body["response_format"])
    signs = {"approach": "planner", "defect_class": "critic", "verdict": "verifier", "obstacle": "executor"}
    return next(role for sign, role in signs.items() if f'"{sign}"' in schema)


def answer(body: dict[str, Any]) -> object:
    prompt = "\n".join(message["content"] for message in body["messages"])
    found = re.search(r"\(case \d+, (\w+)\)", prompt)
    turn = sum(message["role"] == "assistant" for message in body["messages"])
    return _ROLES[role_of(body)](found[1] if found else "plain", prompt, turn)


def _planner(story: str, prompt: str, turn: int) -> object:
    if story == "explore" and turn == 0:
        return replies.look("check.sh")
    if story == "revise" and "leaves the word as it is" not in prompt:
        return replies.plan("Only add a full stop.", replies.unit("Add a stop.", ["greeting.txt"], CHECK))
    return replies.plan("Double the l.", replies.unit("Mend the word.", ["greeting.txt"], CHECK))


def _critic(story: str, prompt: str, turn: int) -> object:
    if "Only add a full stop." in prompt and "Double the l." not in prompt:
        claim = "The plan leaves the word as it is."
        return replies.ledger(replies.accused(claim, path="greeting.txt", quote="helo", case="helo"))
    return replies.ledger()


def _executor(story: str, prompt: str, turn: int) -> object:
    if story == "explore" and turn < 2:
        return replies.act(replies.shell(("cat greeting.txt", "sleep 0.1; " + CHECK)[turn]))
    if story == "hopeless" or (story == "retry" and "second-try" not in prompt):
        return replies.finish(replies.write("greeting.txt", "second-try\n"))
    return replies.finish(_FIX if story == "plain" else replies.write("greeting.txt", "hello\n"))


_ROLES: dict[str, Callable[[str, str, int], object]] = {
    "planner": _planner,
    "critic": _critic,
    "verifier": lambda *_: replies.verdict("no"),
    "executor": _executor,
}
