"""Events as earlier releases stored them, brought into today's shape as they are read."""

import base64
import json
import re
import zlib
from collections.abc import Collection, Sequence
from typing import Any

from engine.core.branch_review.fold import first_state
from engine.core.machine import State
from engine.core.proof.faults import Fault, FaultKind
from engine.core.snapshot import BASE

Json = dict[str, Any]

_ABOUT_A_TEST = re.compile(r"(.+?) (?:(?:passed|failed) on the base, and|is new, and|passes only together) ")
_ABOUT_A_FILE = re.compile(r"(.+) judges the work, ")
_KINDS_BY_ENDING: dict[str, FaultKind] = {
    " passed on the base, and now fails.": "regression",
    " on the base, and is now skipped.": "test_dropped",
    " on the base, and has been removed.": "test_dropped",
    " is new, and fails.": "new_test_fails",
    " failed on the base, and still fails.": "still_fails",
}


def upgrade(events: Sequence[Json]) -> None:
    """Changes the events in place. They are a run's whole log, or what was added since it was last read."""
    for event in events:
        _upgrade_event(event)
    if events and events[0]["type"] == "submitted" and events[0]["task"].get("kind") == "review":
        _skip_the_plan_draft(events)


def _skip_the_plan_draft(events: Sequence[Json]) -> None:
    """A review once began in PLAN_DRAFT. One that was blocked there goes on from today's first state."""
    if any(event["type"] == "plan_drafted" for event in events):
        return
    first = first_state(events[0].get("head", BASE))
    for event in events:
        if event["type"] == "blocked" and event["packet"]["state"] == State.PLAN_DRAFT:
            event["packet"].update(state=first, next_allowed_action="execute")
        elif event["type"] == "moved" and event["target"] == State.PLAN_DRAFT:
            event["target"] = first


def _upgrade_event(event: Json) -> None:
    if event["type"] == "submitted":
        # Dismissals were stored as bare ids, which did not say whose list they came from.
        bare = [{"id": name, "shared": True} for name in event.pop("dismissed_before", ())]
        event["dismissals"] = [*event.get("dismissals", ()), *bare]
    elif event["type"] == "commands_ran":
        for report in filter(None, event.get("reports", ())):
            _drop_the_missing_name_column(report)
    elif event["type"] == "verified":
        _type_the_faults(event["verification"])
    elif event["type"] == "ledger_recorded" and event["ledger"]["gate"] == "impasse":
        # The user may have dismissed one of these, and the judge goes by the fault.
        for finding in event["ledger"]["findings"]:
            if finding.get("basis") == "detector" and "fault" not in finding:
                finding["fault"] = _worded(finding["claim"], None)


def with_todays_kind(fault: Fault, files: Collection[str]) -> Fault:
    """For a stored sentence that is yet to be probed, so that it gets its label, its file and its rank.

    Reading an event does not do this, since the findings of an earlier probe know a fault by its sentence.
    """
    kinds = (kind for ending, kind in _KINDS_BY_ENDING.items() if fault.reason.endswith(ending))
    if fault.kind != "worded" or not fault.tests or not (kind := next(kinds, None)):
        return fault
    file = fault.tests[0].partition("::")[0]
    return fault.but(kind=kind, reason="", path=file if file in files else None)


def _drop_the_missing_name_column(report: Json) -> None:
    """Before reports had a `reach`, each test's row had a sixth field, which nothing reads any more."""
    if "reach" not in report:
        rows = json.loads(zlib.decompress(base64.b64decode(report["packed"])))
        text = json.dumps([row[:5] for row in rows])
        report["packed"] = base64.b64encode(zlib.compress(text.encode())).decode()


def _type_the_faults(verification: Json) -> None:
    """A fault was a sentence with its details on further lines, and `shown_by` gave its command."""
    commands = dict(verification.pop("shown_by", ()))
    verification["faults"] = [
        _worded(fault, commands.get(fault.partition("\n")[0])) if isinstance(fault, str) else fault
        for fault in verification.get("faults", ())
    ]


def _worded(text: str, command: str | None) -> Json:
    sentence, _, output = text.partition("\n")
    test, file = _ABOUT_A_TEST.match(sentence), _ABOUT_A_FILE.match(sentence)
    return {
        "kind": "worded",
        "reason": sentence,
        "output": output,
        "command": command,
        "tests": [test[1]] if test else [],
        "path": file[1] if file else None,
    }
