"""`engine probe`, apart from the probing itself: the inputs before it, and the ledger and pass after it."""

import os
import sys
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Literal, NamedTuple
from uuid import uuid4

from engine import llm
from engine.cards import granting
from engine.cards.assignment import Assignment, read_assignment
from engine.cards.card import Card
from engine.cards.patching import with_diff
from engine.cards.verdict import Verdict, with_ledger
from engine.core.events import Options, Sandbox, Submitted
from engine.core.fold import start
from engine.core.frozen import Frozen
from engine.core.memory_log import MemoryBlobs, MemoryLog
from engine.core.ports import Model
from engine.core.snapshot import BASE, SnapshotId
from engine.core.task import Access, Task
from engine.errors import EngineError, InputError
from engine.files.rewrite import save_like
from engine.files.text import read_text
from engine.hook.judge import CARDS, project_around
from engine.hook.passes import file_hash
from engine.llm.replay import read_script
from engine.llm.setup import why_unusable
from engine.settings import Settings, load_settings
from engine.workspace import Workspace, capture, sandbox_problem
from engine.workspace.base import open_base


class Order(Frozen):
    """The command's arguments."""

    card: Path | None = None
    diff: Path | None = None
    require: tuple[str, ...] = ()
    write: bool = False
    format: Literal["text", "yaml", "json"] = "text"
    model: str | None = None
    replay: Path | None = None
    sandbox: Sandbox = "bubblewrap"


class Case(NamedTuple):
    """All that the probing needs."""

    log: MemoryLog
    settings: Settings
    model: Model
    workspace: Workspace
    plan: str
    snapshot: SnapshotId | None
    """The tree with the diff, if it is a diff that is probed."""
    changed: tuple[str, ...]
    """The diff's files, apart from cards, which are not the work."""


def conduct(order: Order, probe: Callable[[Case], Verdict]) -> Verdict:
    card = Card.read(order.card) if order.card else None
    if order.write and not (card and card.path.is_file()):
        raise InputError("--write needs a card that is a file, to write the ledger into.")
    hashes = _hashes(card) if card else {}
    task, plan = _assignment(card, order)
    diff = _read_diff(order.diff) if order.diff else None
    case = _prepare(order, task, plan, diff, own=hashes)
    # Only a card that states its own task and scope is a plan that an agent could be held to.
    gives_pass = bool(card and card.path.is_file() and task.write_scope and not diff and not order.require)
    if card and gives_pass:
        granting.refuse(card.path, hashes, task, "it did not finish")
    try:
        verdict = probe(case)
    finally:
        case.workspace.discard()
    if card is None or not (order.write or gives_pass):
        return verdict
    if _hashes(card) != hashes or Card.read(card.path) != card:
        raise EngineError(f"{card.path} or its plan changed during the probe. Run it again.")
    if order.write:
        save_like(card.path, card.text, with_ledger(card, verdict))
    if gives_pass and verdict.status == "passed":
        base = open_base(case.workspace.base, case.settings.home.resolve(), case.log.blobs)
        granting.grant(card.path, _hashes(card), task, base, full=bool(verdict.probe_ledger.risk))
        return verdict.but(may_write=task.write_scope)
    if gives_pass:
        granting.refuse(card.path, hashes, task, verdict.reason)
    return verdict


def _hashes(card: Card) -> dict[str, str | None]:
    files = [os.path.realpath(path) for path in (card.path, card.plan_file) if path]
    return {file: file_hash(file) for file in files}


def _assignment(card: Card | None, order: Order) -> Assignment:
    if not all(text.strip() for text in order.require):
        raise InputError("--require is empty. Give it one requirement, in words.")
    if card:
        return read_assignment(card, order.require)
    if not (order.diff and order.require):
        raise InputError("Name a card, or pass --diff FILE with --require TEXT.")
    root = project_around(str(Path.cwd())) or str(Path.cwd())
    return Assignment(Task(goal=order.require[0], requirements=order.require, repo=root), "")


def _read_diff(path: Path) -> bytes:
    try:
        diff = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    if not diff.strip():
        raise InputError("The diff is empty.")
    # A diff's line ends are those of the files in it, unless an editor or PowerShell has saved it again.
    resaved = (
        diff.startswith((b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf")) or diff.partition(b"\n")[0][-1:] == b"\r"
    )
    diff = read_text(path).encode() if resaved and path.is_file() else diff
    return diff if diff.endswith(b"\n") else diff + b"\n"


def _prepare(order: Order, task: Task, plan: str, diff: bytes | None, own: Collection[str]) -> Case:
    settings, blobs = load_settings(), MemoryBlobs()
    script = blobs.put(read_script(order.replay)) if order.replay else None
    for role in () if script else ("critic", "verifier"):
        if obstacle := why_unusable(settings, role, order.model):
            raise InputError(obstacle)
    if diff and order.sandbox != "none" and (problem := sandbox_problem(settings.home)):
        raise InputError(problem)
    if not diff:
        # An agent may run this before it has any pass, on a card of its own making.
        task = task.but(access=Access(), setup=())
    base, snapshot = capture(task.repo, settings.home, blobs), None
    if diff:
        base, snapshot = with_diff(base, diff, settings.home.resolve(), blobs)
    options = Options(model=order.model, sandbox=order.sandbox, replay=script)
    run = start(Submitted(run_id=f"probe-{uuid4().hex}", task=task, base=base, options=options))
    workspace = Workspace(
        base, home=settings.home, blobs=blobs, run_id=run.id, task=task, sandbox=order.sandbox
    )
    changed = tuple(
        path
        for path in workspace.changed(BASE, snapshot or BASE)
        if not path.startswith(f"{CARDS}/") and f"{task.repo}/{path}" not in own
    )
    if diff and not changed:
        raise InputError("The diff changes nothing but cards.")
    model = llm.connect(settings, options, blobs)
    return Case(MemoryLog(run, blobs), settings, model, workspace, plan, snapshot, changed)
