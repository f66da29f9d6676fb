"""A review as SARIF 2.1.0, for code scanning and editors."""

import json
import re
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from engine.present import review as wording
from engine.present.remarks import RULES, Remark, remarks
from engine.present.run_info import RunInfo
from engine.present.text import plain
from engine.review.outcome import Review

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

Json = dict[str, Any]


def sarif(info: RunInfo, review: Review) -> str:
    rules = [
        {
            "id": name,
            **{key: _message(f"{text}.") for key in ("shortDescription", "fullDescription", "help")},
            "defaultConfiguration": {"level": level},
        }
        for name, (level, text) in RULES.items()
    ]
    conclusive = review.verdict in ("passed", "problems")
    notes = [("warning", text) for text in (*review.not_checked, *wording.outdated(info.run, review))]
    notes += (("warning", f"{cause} {remedy}") for cause, remedy in wording.causes(info.run, review))
    notes += (("error", failure) for failure, _ in wording.failures_so_far(review))
    notes.append(("note" if conclusive else "error", wording.verdict_line(info.run, review)))
    invocation = {
        "executionSuccessful": conclusive,
        "toolExecutionNotifications": [{"level": level, "message": _message(text)} for level, text in notes],
    }
    run = {
        "tool": {"driver": {"name": "Probe Engine", "version": version("probe-engine"), "rules": rules}},
        "invocations": [invocation],
        "results": [_result(remark) for remark in remarks(info, review)],
    }
    return json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _result(remark: Remark) -> Json:
    result: Json = {
        "ruleId": remark.rule,
        "level": remark.level,
        "message": _message(remark.text),
        # GitHub reads only the second. Left to compute that itself, it would merge the results of one line.
        "partialFingerprints": {"probeEngine/v1": remark.id, "primaryLocationLineHash": f"{remark.id}:1"},
    }
    if remark.path:
        uri = quote(remark.path, errors="surrogateescape")
        place = {
            "artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"},
            "region": {"startLine": remark.line},
        }
        result["locations"] = [{"physicalLocation": place}]
    return result


def _message(text: str) -> Json:
    """Even in plain text, SARIF reads brackets as a link and braces as a placeholder."""
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\\\[\]]", r"\\\g<0>", plain(text)))}
