"""A review for a CI job: GitHub's workflow commands, and GitLab's Code Quality report."""

import json
from collections.abc import Iterator

from engine.files.text import printable
from engine.present import review as wording
from engine.present.remarks import RULES, Level, remarks
from engine.present.run_info import RunInfo
from engine.present.text import one_line, plain
from engine.review.outcome import Review

_GITHUB_LEVELS: dict[Level, str] = {"error": "error", "warning": "warning", "note": "notice"}
_GITLAB_LEVELS: dict[Level, str] = {"error": "critical", "warning": "minor", "note": "info"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = {**_IN_MESSAGE, **str.maketrans({":": "%3A", ",": "%2C"})}


def github(info: RunInfo, review: Review) -> str:
    """Every line is one command of ours, so no text of the branch or a model can be taken for another."""
    return "".join(f"{line}\n" for line in _commands(info, review))


def gitlab(info: RunInfo, review: Review) -> str:
    issues = [
        {
            "check_name": f"probe-engine/{remark.rule}",
            "description": one_line(remark.claim),
            "content": {"body": plain(remark.details)},
            "fingerprint": remark.id,
            "severity": _GITLAB_LEVELS[remark.level],
            "location": {"path": remark.path or ".", "lines": {"begin": remark.line}},
        }
        for remark in remarks(info, review)
    ]
    return json.dumps(issues, indent=2) + "\n"


def _commands(info: RunInfo, review: Review) -> Iterator[str]:
    level = "notice" if review.verdict in ("passed", "problems") else "error"
    yield _command(level, wording.verdict_line(info.run, review), title="Probe Engine")
    for remark in remarks(info, review):
        place = {"file": remark.path, "line": str(remark.line)} if remark.path else {}
        yield _command(_GITHUB_LEVELS[remark.level], remark.text, **place, title=RULES[remark.rule][1])
    for failure, error in wording.failures_so_far(review):
        yield _command("error", f"{failure}\n{error}".strip(), title=wording.FAILURES_SO_FAR)
    for cause, remedy in wording.causes(info.run, review):
        yield _command("warning", f"{cause}\n{remedy}", title=wording.CAUSES)
    for sentence in wording.outdated(info.run, review):
        yield _command("warning", sentence, title=wording.OUTDATED)


def _command(level: str, message: str, **properties: str) -> str:
    listed = ",".join(f"{key}={printable(text).translate(_IN_PROPERTY)}" for key, text in properties.items())
    return f"::{level} {listed}::{plain(message).translate(_IN_MESSAGE)}"
