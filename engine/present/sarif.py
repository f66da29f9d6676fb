"""A review as SARIF 2.1.0, for code scanning and editors."""

import json
import re
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from engine.core.frozen import digest
from engine.files.entries import join
from engine.present.dossier import Dossier
from engine.present.review import LABELS, headline
from engine.present.text import plain
from engine.review.outcome import Review

SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

_RULES = {
    "regression": ("error", LABELS["regression"]),
    "unmet": ("error", LABELS["unmet"]),
    "problem": ("error", LABELS[None]),
    "minor": ("warning", LABELS["minor"]),
    "pre-existing": ("note", LABELS["pre-existing"]),
    "untested": ("note", "No test notices when this line is made wrong"),
}

Json = dict[str, Any]


def sarif(dossier: Dossier, review: Review) -> str:
    rules = [
        {
            "id": name,
            **{key: _message(f"{text}.") for key in ("shortDescription", "fullDescription", "help")},
            "defaultConfiguration": {"level": level},
        }
        for name, (level, text) in _RULES.items()
    ]
    finished = review.verdict != "unfinished"
    notes = [("warning", text) for text in review.not_checked]
    notes += [] if finished else [("error", headline(dossier.run, review)[0])]
    invocation = {
        "executionSuccessful": finished,
        "toolExecutionNotifications": [{"level": level, "message": _message(text)} for level, text in notes],
    }
    run = {
        "tool": {"driver": {"name": "Probe Engine", "version": version("probe-engine"), "rules": rules}},
        "invocations": [invocation],
        "results": list(_results(dossier, review)),
    }
    return json.dumps({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _results(dossier: Dossier, review: Review) -> Iterator[Json]:
    for problem in (*review.problems, *review.minor, *review.preexisting):
        text = problem.claim + (f"\nTo see it: {problem.command}" if problem.command else "")
        rule = problem.label or "problem"
        yield _result(
            dossier, rule, f"{text}\nIts id is {problem.id}.", problem.id, problem.path, problem.line
        )
    for each in dossier.run.proof.untested if dossier.run.proof else ():
        text = f"{_RULES['untested'][1]}: {each.mutation}"
        yield _result(dossier, "untested", text, digest(each.path, each.mutation), each.path, each.line)


def _result(dossier: Dossier, rule: str, text: str, name: str, path: str | None, line: int | None) -> Json:
    result: Json = {
        "ruleId": rule,
        "level": _RULES[rule][0],
        "message": _message(text),
        "partialFingerprints": {"probeEngine/v1": name},
    }
    # GitHub shows no result without a place, so one that has none goes to the top of a changed file.
    changed = sorted(dossier.files, key=lambda file: not file.added) if not path else []
    if (path := path or next((file.path for file in changed), None)) and dossier.run.base:
        uri = quote(join(dossier.run.base.subfolder, path), errors="surrogateescape")
        place = {
            "artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"},
            "region": {"startLine": line or 1},
        }
        result["locations"] = [{"physicalLocation": place}]
    return result


def _message(text: str) -> Json:
    """Even in plain text, SARIF reads brackets as a link and braces as a placeholder."""
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\\\[\]]", r"\\\g<0>", plain(text)))}
