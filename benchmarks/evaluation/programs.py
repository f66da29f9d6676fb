"""HumanEvalPack and QuixBugs programs, in their public JSON Lines formats."""

import json
from pathlib import Path
from typing import NamedTuple

from engine.errors import InputError
from engine.files.text import read_text


class Program(NamedTuple):
    name: str
    function: str
    specification: str
    correct: str
    buggy: str
    examples: str
    hidden_tests: str


def read_programs(path: Path) -> list[Program]:
    programs = []
    for number, line in enumerate(read_text(path, 2**28).split("\n"), 1):
        try:
            programs += [_program(_texts(json.loads(line)))] if line.strip() else []
        except KeyError as error:
            raise InputError(f"{path}:{number} has no text under the key {error}.") from None
        except (ValueError, AttributeError) as error:
            raise InputError(f"{path}:{number} is not a HumanEvalPack or QuixBugs record: {error}") from None
    return programs


def _texts(row: dict[str, object]) -> dict[str, str]:
    return {key: value for key, value in row.items() if isinstance(value, str)}


def _program(row: dict[str, str]) -> Program:
    if "task_id" in row:
        return Program(
            name=row["task_id"],
            function=row["entry_point"],
            specification=row["docstring"],
            correct=row["declaration"] + row["canonical_solution"],
            buggy=row["declaration"] + row["buggy_solution"],
            examples=row["example_test"],
            hidden_tests=row["test"],
        )
    return Program(
        name=f"QuixBugs/{row['name']}",
        function=row["name"],
        specification=row["docstring"].strip('"\n'),
        correct=row["solution"] + "\n",
        buggy=row["buggy_program"] + "\n",
        examples="",
        hidden_tests=row["tests"],
    )
