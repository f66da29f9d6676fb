"""`engine probe`: reading its inputs, starting the probe, and saving the ledger and the pass afterwards."""

import os
import sys
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from engine.cards import granting
from engine.cards.assignment import Assignment, read_assignment
from engine.cards.card import Card
from engine.cards.verdict import ProbeResult, UnfinishedProbe, verdict_of, with_ledger
from engine.core.events import Options, Sandbox
from engine.core.fold import start
from engine.core.memory_log import MemoryBlobs, MemoryLog
from engine.core.task import Access, Task
from engine.errors import EngineError, InputError
from engine.files.locks import workspaces_locked
from engine.files.rewrite import save_like
from engine.files.text import read_text
from engine.hook.judge import CARDS, project_around
from engine.hook.passes import engine_home, file_hash
from engine.intake.plan_or_diff import from_plan_or_diff
from engine.llm.replay import read_script
from engine.llm.setup import why_unusable
from engine.settings import Settings, load_settings
from engine.snapshots.base import open_base
from engine.wiring import Wiring
from engine.workspace import sandbox_problem


class Arguments(NamedTuple):
    card: Path | None
    diff: Path | None
    require: Sequence[str]
    write: bool
    model: str | None
    replay: Path | None
    sandbox: Sandbox


def probe_work(given: Arguments, wiring: Wiring) -> ProbeResult | UnfinishedProbe:
    # This run is not stored, so without the lock `engine gc` would take its copy of the project for garbage.
    with workspaces_locked(Path(engine_home())):
        return _probe(given, wiring)


def _probe(given: Arguments, wiring: Wiring) -> ProbeResult | UnfinishedProbe:
    card = Card.read(given.card) if given.card else None
    if given.write and not (card and card.path.is_file()):
        raise InputError("--write needs a card that is a file, to write the ledger into.")
    hashes = _hashes(card) if card else {}
    task, plan = _assignment(card, given)
    diff = _read_diff(given.diff) if given.diff else None
    settings = load_settings()
    log = _review(given, settings, task, plan, diff, own=hashes)
    # A pass limits the agent to what the card says, so the card must state the whole task and its scope.
    gives_pass = bool(card and card.path.is_file() and task.write_scope and not diff and not given.require)
    if card and gives_pass:
        granting.refuse(card.path, hashes, task, "it did not finish")
    verdict = verdict_of(wiring.run_to_rest(log, settings))
    if card is None or isinstance(verdict, UnfinishedProbe) or not (given.write or gives_pass):
        return verdict
    if _hashes(card) != hashes or Card.read(card.path) != card:
        raise EngineError(f"{card.path} or its plan changed during the probe. Run it again.")
    if given.write:
        save_like(card.path, with_ledger(card, verdict))
    if gives_pass and log.run.base and verdict.status == "passed":
        base = open_base(log.run.base, settings.home.resolve(), log.blobs)
        granting.grant(card.path, _hashes(card), task, base, full=bool(verdict.probe_ledger.risk))
        return verdict.but(may_write=task.write_scope)
    if gives_pass:
        granting.refuse(card.path, hashes, task, verdict.reason)
    return verdict


def _hashes(card: Card) -> dict[str, str | None]:
    files = [os.path.realpath(path) for path in (card.path, card.plan_file) if path]
    return {file: file_hash(file) for file in files}


def _assignment(card: Card | None, given: Arguments) -> Assignment:
    if not all(text.strip() for text in given.require):
        raise InputError("--require is empty. Give it one requirement, in words.")
    if card:
        return read_assignment(card, given.require)
    if not (given.diff and given.require):
        raise InputError("Name a card, or pass --diff FILE with --require TEXT.")
    root = project_around(str(Path.cwd())) or str(Path.cwd())
    return Assignment(Task(goal=given.require[0], requirements=tuple(given.require), repo=root), "")


def _read_diff(path: Path) -> bytes:
    try:
        diff = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}.") from None
    if not diff.strip():
        raise InputError("The diff is empty.")
    # A diff must keep the line ends of the files in it, unless an editor or PowerShell has changed them.
    resaved = (
        diff.startswith((b"\xff\xfe", b"\xfe\xff", b"\xef\xbb\xbf")) or diff.partition(b"\n")[0][-1:] == b"\r"
    )
    diff = read_text(path).encode() if resaved and path.is_file() else diff
    return diff if diff.endswith(b"\n") else diff + b"\n"


def _review(
    given: Arguments, settings: Settings, task: Task, plan: str, diff: bytes | None, own: Collection[str]
) -> MemoryLog:
    """A run that lives only in this process. `own` names the card's files, which are left out of a diff."""
    blobs = MemoryBlobs()
    script = blobs.put(read_script(given.replay)) if given.replay else None
    for role in () if script else ("critic", "verifier"):
        if obstacle := why_unusable(settings, role, given.model):
            raise InputError(obstacle)
    if not diff:
        # An agent may probe a card that it wrote itself, so a plan's card cannot grant it any access.
        task = task.but(access=Access(), probe_access=Access(), setup=(), image=None)
    task = task.but(image=task.image or settings.image)
    if diff and (problem := sandbox_problem(settings.home, given.sandbox, task)):
        raise InputError(problem)

    def is_card(path: str) -> bool:
        return path.startswith(f"{CARDS}/") or f"{task.repo}/{path}" in own

    options = Options(model=given.model, sandbox=given.sandbox, replay=script, checks_first=True)
    intake = from_plan_or_diff(task, plan, diff, apart_from=is_card)
    return MemoryLog(start(intake.first_event(f"probe-{uuid4().hex}", options, settings, blobs)), blobs)
