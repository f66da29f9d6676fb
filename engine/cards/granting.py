"""Granting a pass, which lets an agent write files, and checking afterwards what the agent changed."""

import json
import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from engine.cards.card import Card
from engine.core.code import dependencies, diffs, scope
from engine.core.frozen import Frozen
from engine.core.probe import risk
from engine.core.task import Task
from engine.files.entries import Entry, File
from engine.files.rewrite import write_whole
from engine.hook import passes
from engine.hook.judge import CARDS
from engine.hook.passes import Globs, Pass
from engine.snapshots.checkout import Checkout
from engine.snapshots.stored import StoredBase

_LONGEST_KEPT_TEXT = 200_000


class _TreeAtGrant(Frozen):
    """The project's files at the time of its pass.

    They are stored apart from the pass, which the gate must be able to read quickly.
    """

    task: Task
    entries: dict[str, tuple[str, str]]
    texts: dict[str, str]
    """The text of files such as pyproject.toml, which hold both dependencies and the tests' settings."""


def grant(card: Path, hashes: Mapping[str, str | None], task: Task, base: StoredBase, *, full: bool) -> None:
    in_scope = [path for path in base.entries if scope.matches(task.write_scope, path)]
    texts = {path: _text(base.file(path)) for path in in_scope if dependencies.is_dependency_file(path)}
    tree = _TreeAtGrant(task=task, entries=dict(base.entries), texts=texts)
    write_whole(_tree_file(task.repo), json.dumps(tree.model_dump(mode="json")).encode(), 0o600)
    _save(make_pass(task, in_scope, full=full), card, hashes)


def refuse(card: Path, hashes: Mapping[str, str | None], task: Task, reason: str) -> None:
    """Records that a probe gave no pass, which also ends the project's earlier one."""
    _save(Pass(root=task.repo, refused=reason), card, hashes)


def make_pass(task: Task, existing: Sequence[str], *, full: bool) -> Pass:
    refusals = ((path, scope.refusal(task, path, "", "")) for path in existing)
    checks = scope.CONFIGURES_CHECKS
    return Pass(
        root=task.repo,
        refused=None,
        write_scope=task.write_scope,
        scope=_patterns(task.write_scope),
        protected={path: reason for path, reason in refusals if reason},
        configures_checks=checks.pattern,
        named=_patterns(
            [glob for glob in task.write_scope if "*" not in glob.rpartition("/")[2]], exact=True
        ),
        full=full,
        sensitive=_patterns(task.sensitive),
        # Neither a test nor a document is high risk for its name.
        tests=f"{scope.TEST_PATH.pattern}|(?i:{diffs.PROSE_PATH.pattern})",
        dependencies=rf"(^|/)(requirements/[^/]*\.(txt|in)$|(?=[^/]*$)({dependencies.DEPENDENCY_FILE.pattern}))",
        interfaces=risk.INTERFACE_PATH.pattern,
        topics={topic: rf"(?<![a-z])(?:{words})(?![a-z])" for topic, words in risk.TOPICS.items()},
    )


def _patterns(globs: Sequence[str], *, exact: bool = False) -> Globs:
    """With `exact`, a glob that names a folder does not match the files inside it."""
    patterns: Globs = []
    for glob in globs:
        for each in scope.compiled((glob,)).patterns:
            if each.regex:
                ending = rf"(?=(?:.*/)?{re.escape(glob.rpartition('/')[2])}$)" if exact else ""
                patterns.append((f"^{ending}.*?(?:{each.regex.pattern})", bool(each.include)))
    # A name such as [id].tsx looks like a glob, but must also match the file that has that very name.
    return patterns + [(f"^{re.escape(glob)}$", True) for glob in globs]


def _save(record: Pass, card: Path, hashes: Mapping[str, str | None]) -> None:
    fields = vars(record) | {"card": os.path.realpath(card), "hashes": hashes, "issued": time.time()}
    write_whole(Path(passes.location(record.root)), json.dumps(fields).encode(), 0o600)


def _tree_file(root: str) -> Path:
    return Path(passes.tree_location(root))


def _text(file: File | None) -> str:
    return (
        file.data.decode("utf-8-sig", errors="replace")
        if file and len(file.data) < _LONGEST_KEPT_TEXT
        else ""
    )


def disallowed_changes(card: Card) -> Iterator[str]:
    """Each change since the card's pass that the pass does not allow, even if the gate did not see it."""
    granted = passes.covering(str(card.root))
    if granted is None or granted.card != os.path.realpath(card.path):
        yield (
            f"{card.path}: no probe of this card has passed, so there is nothing to compare the files with. "
            f"Run `engine probe {card.path}` first."
        )
        return
    if reason := granted.why_invalid():
        yield f"{card.path}: {reason}."
    if granted.refused:
        return
    at_grant = _TreeAtGrant.model_validate(json.loads(_tree_file(granted.root).read_bytes()))
    changed: dict[str, File | None] = dict.fromkeys(at_grant.entries)
    for path, file in Checkout(Path(granted.root), Path(passes.engine_home())).files():
        if path in at_grant.entries and Entry(*at_grant.entries[path]) == file.entry:
            del changed[path]
        else:
            changed[path] = file
    for path, now in sorted(changed.items()):
        if path.startswith(f"{CARDS}/") or granted.is_plan(f"{granted.root}/{path}"):
            continue
        before = at_grant.texts.get(path, "") if path in at_grant.entries else None
        if reason := granted.refusal(path) or scope.refusal(
            at_grant.task, path, before, _text(now) if now else None
        ):
            how = "added" if before is None else "changed" if now else "deleted"
            yield f"{card.path}: {how} since the pass: {reason}."
