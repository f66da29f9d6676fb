"""`engine check`, which needs no model: does a card have a ledger, and can each issue's evidence be found?"""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import get_args

from engine.cards.card import LEDGER, Card
from engine.core.credentials import hide
from engine.core.probe.claim import DefectClass, ProposedAction
from engine.core.probe.ledger import Status
from engine.core.probe.quotes import find_quote
from engine.files.documents import suggest
from engine.files.text import MAX_BYTES, decode
from engine.files.tree import Node
from engine.hook.judge import project_around

_CHOICES = {
    "status": [status.value for status in Status],
    "defect_class": get_args(DefectClass),
    "proposed_action": get_args(ProposedAction),
}
_PLACE = re.compile(r"(?P<path><\w+>|[^\s`'\"“(]+?)(?::|#L)\d+(?:[-–]L?\d+)?")
_SOURCE = re.compile(r"`?(?P<path><\w+>|[\w./-]+\.\w+)`?")
_QUOTED = re.compile(r"`([^`]+)`|\"(.+)\"|“(.+)”|「(.+)」|(?<!\w)'(.+)'(?!\w)", re.DOTALL)
_COMMAND = re.compile(
    r"(\$ |`|\./|(python[\d.]*|pytest|node|np[mx]|make|go|cargo|(ba)?sh) )"
    r".+( *(->|=>|→)| (fails|exits|prints)) .+",
    re.DOTALL,
)
_REQUIREMENT = re.compile(r"\bR\d+\b")


def problems(card: Card) -> Iterator[str]:
    """What is wrong with the card's ledger. Each message starts with the file and line."""
    if card.ledger is None:
        yield f"{card.path}:1: there is no {LEDGER}. `engine probe {card.path} --write` adds one."
        return
    findings = _fields(card.ledger).get("findings")
    if findings is None or findings.shape != "list" or not findings.children:
        yield (
            f"{card.path}:{card.ledger.line}: the ledger has no list of findings. Even a probe that finds "
            "nothing wrong lists what it suspected, and why that was a false alarm."
        )
        return
    for number, finding in enumerate(findings.children, 1):
        name = _text(finding, "id") or f"finding {number}"
        for problem in _in_finding(card, finding):
            yield f"{card.path}:{finding.line}: {name}: {problem}"


def _in_finding(card: Card, finding: Node) -> Iterator[str]:
    if finding.shape != "mapping":
        yield f"must have the keys {', '.join(_CHOICES)} and evidence."
        return
    for key, choices in _CHOICES.items():
        if (given := _text(finding, key).lower()) not in choices:
            yield f"{key} must be one of {', '.join(choices)}.{suggest(given, choices)}"
    status, evidence = _text(finding, "status").lower(), _fields(finding).get("evidence")
    if evidence is None or not _has_words(evidence):
        if status != Status.SUSPICION:
            yield "there is no evidence."
    elif status == Status.ISSUE and not _is_from_a_detector(finding, evidence):
        for piece in evidence.children if evidence.shape == "list" else [evidence]:
            if reason := _why_not_found(card, piece, was_run="result" in _fields(finding)):
                yield f"the evidence cannot be located: {reason}."
    does_nothing = _text(finding, "proposed_action").lower() in ("no_change", "watchlist")
    if status == Status.ISSUE and does_nothing and not _text(finding, "action"):
        yield "an issue needs an action that answers it: patch_plan, add_test or split_unit."


def _is_from_a_detector(finding: Node, evidence: Node) -> bool:
    """The engine's own detectors name only the path that is out of scope, or the check that fails."""
    return _text(finding, "basis") == "detector" and bool(
        _text(evidence, "path") or _text(evidence, "command")
    )


def _why_not_found(card: Card, evidence: Node, *, was_run: bool) -> str | None:
    """A command is evidence together with its outcome: one that a probe saw, or one that is predicted."""
    if evidence.shape == "mapping":
        given = {key: _text(evidence, key) for key in ("requirement", "quote", "command", "prediction")}
        path = re.sub(r":\d+(-\d+)?$", "", _text(evidence, "path") or _text(evidence, "source"))
        quotes, named = [given["quote"]] if given["quote"] else [], given["requirement"].upper().split()
        reproducible = bool(given["command"] and (was_run or given["prediction"]))
    else:
        path, quotes, named, reproducible = _read_sentence(evidence.text.strip())
    for name in named:
        if not _has_requirement(card, name):
            return f"the card has no requirement {name}"
    if reproducible:
        return None
    if quotes:
        return _why_quote_not_found(card, path, quotes)
    if named:
        return None
    return "give a path and a quote, a requirement's id, or a command and its predicted result"


def _read_sentence(text: str) -> tuple[str, list[str], list[str], bool]:
    """Takes apart evidence that is written as one line, such as `pages.py:2 total // size`.

    Returns its path, what might be its quote, the requirements that it names, and whether it is a command.
    """
    place = _PLACE.search(text) or _SOURCE.match(text)
    if not (place and place.start() <= 1) and _COMMAND.fullmatch(text):
        return "", [], [], True
    rest = text[place.end() :].removeprefix("`") if place else text
    marked = [quote for found in _QUOTED.findall(rest) for quote in found if quote]
    bare = rest.lstrip(" :,-–—|") if place else ""
    unquoted = _QUOTED.sub("", text[: place.start()] if place else text)
    return (
        place["path"] if place else "",
        [*filter(None, [bare]), *marked],
        _REQUIREMENT.findall(unquoted),
        False,
    )


def _has_requirement(card: Card, name: str) -> bool:
    if re.search(rf"(?im)^[\s>#*|+-]*(?:id: *)?[`'\"\[]?{re.escape(name)}\b", card.without_ledger):
        return True
    listed = card.keys["requirements"][1] if "requirements" in card.keys else None
    count = len(listed.children) if listed and listed.shape == "list" else 0
    count = count or bool(card.value("requirements") or card.value("goal"))
    return name in [f"R{number + 1}" for number in range(count)]


def _why_quote_not_found(card: Card, path: str, quotes: list[str]) -> str | None:
    if not path or path.startswith("<"):
        texts = [
            card.without_ledger,
            *(_strings(value) for key, (_, value) in card.keys.items() if key != LEDGER),
        ]
        texts += [_read(card, card.plan_file) or ""] if card.plan_file else []
    else:
        # Anyone may have written the card, so no file outside its project is read.
        roots = dict.fromkeys((card.root, card.folder, Path(project_around(str(card.folder)) or Path.cwd())))
        with suppress(OSError, ValueError):
            files = [(root / path).resolve() for root in roots]
            texts = [_read(card, file) or "" for file in files if any(map(file.is_relative_to, roots))]
            if any(texts):
                return None if _found(quotes, texts) else f"the quote is not in {path}"
        return f"there is no text file {path} in the project"
    return None if _found(quotes, texts) else "the quote is not in the card or its plan"


def _found(quotes: list[str], texts: list[str]) -> bool:
    # A critic saw placeholders for credentials, and quotes those.
    return any(
        find_quote(hide(quote), hide(text)) or find_quote(quote, text) for quote in quotes for text in texts
    )


def _read(card: Card, file: Path) -> str | None:
    if file == card.path.resolve():
        return card.without_ledger
    try:
        source = decode(file.read_bytes()) if file.is_file() and file.stat().st_size <= MAX_BYTES else None
    except OSError:
        return None
    return source.text if source else None


def _fields(node: Node) -> dict[str, Node]:
    return {key.text: value for key, value in node.pairs} if node.shape == "mapping" else {}


def _text(node: Node, key: str) -> str:
    value = _fields(node).get(key)
    return "" if value is None or value.null else value.text.strip()


def _strings(node: Node) -> str:
    """The node's values, without YAML's quotes and escapes."""
    if node.shape == "text":
        return "" if node.null else node.text
    return "\n".join(map(_strings, node.children[1::2] if node.shape == "mapping" else node.children))


def _has_words(node: Node) -> bool:
    return bool(re.search(r"\w", _strings(node)))
