"""Figures and results, put into words."""

import re
import time
from collections import Counter
from collections.abc import Container, Iterable

from engine.core.chat import Usage
from engine.core.code.verification import Check
from engine.core.probe.ledger import Finding, Status
from engine.core.snapshot import CommandResult
from engine.present.text import plain

SCRIPTED = "The model's replies are scripted. Everything else is real."
SOURCES_UNREAD = "`sources` are read only by a research task, and this one says `kind: code`."

STATUS_NAMES = {Status.ISSUE: "issue", Status.SUSPICION: "suspicion", Status.FALSE_ALARM: "false alarm"}
"""The gravest first."""

_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def duration(seconds: float) -> str:
    if seconds < 9.95:
        return f"{max(seconds, 0):.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60:02} min"
    return f"{minutes} min {rest:02} s" if minutes else f"{rest} s"


def ago(moment: float) -> str:
    seconds = time.time() - moment
    for unit, length in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f} {unit} ago"
    return "just now"


def money(usd: float) -> str:
    return f"${usd:,.2f}" if usd >= 0.1 else f"${usd:.4f}"


def cost(usage: Usage) -> str:
    parts = [count(usage.calls, "call"), count(usage.tokens, "token")]
    return ", ".join([*parts, money(usage.usd)] if usage.usd else parts)


def tally(findings: Iterable[Finding], dismissed: Container[str] = ()) -> str:
    counts = Counter(None if finding.id in dismissed else finding.status for finding in findings)
    parts = [count(counts[status], name) for status, name in STATUS_NAMES.items() if counts[status]]
    return ", ".join([*parts, f"{counts[None]:,} dismissed"] if counts[None] else parts)


def outcome(result: CommandResult) -> str:
    if result.timed_out:
        return "timed out"
    return "passed" if result.passed else f"failed (exit {result.exit_code})"


def checked(check: Check) -> str:
    return "passed, apart from tests that may fail" if check.excused else outcome(check.result)


def output(result: CommandResult, room: int | None = None) -> str:
    return abridged(result.output, room)


def abridged(printed: str, room: int | None) -> str:
    """What a command printed, without its colours. Node explains a failure first, and Python last."""
    lines = plain(_COLOUR.sub("", printed)).strip("\n").split("\n")
    if room and (cut := len(lines) - room) > 1:
        lines[room // 2 : room // 2 + cut] = [f"[{count(cut, 'more line')}]"]
    return "\n".join(lines)
