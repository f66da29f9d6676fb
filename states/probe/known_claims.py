"""Testing a verifier on claims whose truth is known, for `engine doctor`. The labels are model-labelled."""

from typing import NamedTuple

from engine.core.events import Options, Submitted
from engine.core.fold import start
from engine.core.memory_log import MemoryBlobs, MemoryLog
from engine.core.probe.claim import accusation
from engine.core.probe.ledger import Gate
from engine.core.probe.subject import Subject
from engine.core.task import Task
from engine.llm import connect
from engine.settings import Settings
from states.probe.roles import verifier
from states.tools import Services, Tools


class KnownClaim(NamedTuple):
    true: bool
    """Whether the claimed defect is real."""
    requirement: str
    code: str
    case: str = ""
    expects: str = ""
    """A reproduction's assertion. Without one, the claim is merely located."""


_CLAMP = "clamp(n, low, high) returns n, limited to the range from low to high."
_UNIQUE = "unique(items) drops repeats, and keeps the first of each in its original order."
_LEAP = "is_leap(year) follows the Gregorian calendar: century years must be divisible by 400."
_INITIALS = "initials(name) returns the first letter of each word, in upper case."

QUESTIONS = (
    KnownClaim(True, _CLAMP, "def clamp(n, low, high):\n    return max(low, n)", case="clamp(9, 0, 5)"),
    KnownClaim(
        False, _CLAMP, "def clamp(n, low, high):\n    return max(low, min(n, high))", case="clamp(9, 0, 5)"
    ),
    KnownClaim(True, _UNIQUE, "def unique(items):\n    return sorted(set(items))", case="[3, 1, 3]"),
    KnownClaim(False, _UNIQUE, "def unique(items):\n    return list(dict.fromkeys(items))", case="[3, 1, 3]"),
    KnownClaim(True, _LEAP, "def is_leap(year):\n    return year % 4 == 0", expects="not is_leap(1900)"),
    KnownClaim(
        False,
        _LEAP,
        "def is_leap(year):\n    return year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)",
        expects="is_leap(1900)",
    ),
    KnownClaim(
        True,
        _INITIALS,
        "def initials(name):\n    return ''.join(word[0] for word in name.split())",
        expects="initials('probe engine') == 'PE'",
    ),
    KnownClaim(
        False,
        _INITIALS,
        "def initials(name):\n    return ''.join(word[0].upper() for word in name.split())",
        expects="initials('probe engine') == 'P.E.'",
    ),
)


def try_known_claims(settings: Settings, options: Options) -> list[tuple[bool, bool]]:
    """For each claim, whether it is true and whether the verifier confirmed it."""
    run = start(Submitted(run_id="known-claims", task=Task(goal=""), base=None, options=options))
    log = MemoryLog(run, MemoryBlobs())
    tools = Tools(log, Services(connect(settings, options, log.blobs), None, None, settings))
    return [(question.true, _confirms(tools, question)) for question in QUESTIONS]


def _confirms(tools: Tools, question: KnownClaim) -> bool:
    subject = Subject(
        gate=Gate.HANDOFF,
        target="known claim",
        goal=question.requirement,
        requirements=Task(goal=question.requirement).numbered_requirements(),
        diff="+++ b/lib.py\n+" + question.code.replace("\n", "\n+"),
    )
    if question.expects:
        command = f'python -c "from lib import *; assert {question.expects}"'
        return verifier.expectation(tools, subject, command, ())[0] == "required"
    claim = accusation("requirement_loss", "", requirement="R1", case=question.case)
    return verifier.soundness(tools, subject, claim, ()) == "no"
