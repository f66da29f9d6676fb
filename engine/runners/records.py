"""Reads what our own plugins write, for pytest, unittest, node:test, Jest, Vitest, Mocha and tape."""

import json
import re
from collections.abc import Iterator
from typing import BinaryIO

from pydantic import ValidationError

from engine.core.code.results import Outcome, Test
from engine.core.frozen import Frozen
from engine.core.proof.request import TestRequest
from engine.runners.reading import Flaw, Project, Unfinished, lines, plain

_STACK_FRAME = re.compile(r"\n +at .*")


class _Record(Frozen):
    file: str | None
    name: str | None
    outcome: Outcome
    message: str
    loads: bool


def read(file: BinaryIO, project: Project) -> Iterator[Test]:
    tests: dict[str, Test] = {}
    flaw: Flaw | None = Unfinished("stopped before it had run all of its tests")
    for line in lines(file):
        try:
            fields = json.loads(line)
            if fields == {"finished": True}:
                flaw = None
                continue
            if isinstance(fields, dict) and fields.keys() == {"total"}:  # It serves only to show progress.
                continue
            record = _Record.model_validate(fields)
        except (ValueError, ValidationError, RecursionError):
            flaw = Flaw("left a report that is cut off or malformed")
            break
        path = project.relative(record.file) if record.file else None
        message = record.message and _STACK_FRAME.sub("", plain(record.message)).strip()
        name = "::".join(filter(None, (path, record.name)))
        test = Test(name, record.outcome, path, message, record.loads)
        tests[name] = _of_parts(tests[name], test) if name in tests else test
    yield from tests.values()
    if flaw:
        raise flaw


def _of_parts(one: Test, other: Test) -> Test:
    """A test's phases come one by one. It has not passed if any of them was skipped."""
    if {one.outcome, other.outcome} == {"passed", "skipped"}:
        return one if one.outcome == "skipped" else other
    return one.joined(other)


def request_for_plugins(request: TestRequest, project: Project) -> str:
    """`only` has the names to run in each file, where an empty name stands for all. It is null to run all."""
    names: dict[str, list[str]] = {}
    for test in request.only:
        path, _, name = test.partition("::")
        if path not in project.paths:
            names = {}
            break
        names.setdefault(f"{project.root}/{path}", []).append(name)
    return json.dumps(
        {
            "root": project.root,
            "only": names or None,
            "stop_at_failure": request.stop_at_failure,
            "list_only": request.list_only,
        }
    )
