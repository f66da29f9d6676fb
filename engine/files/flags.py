"""Applying `--build`, `--service`, `--network`, `--env` and `--path` to a task."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from pydantic import ValidationError

from engine.core.service import Service, clashes
from engine.core.task import Access, Task
from engine.errors import InputError
from engine.files.task import is_variable_name, stopping_at_a_failure

LEFT_OUT = "..."
"""Stands in a report for a value that may be a secret."""


def with_environment(
    task: Task,
    *,
    build: Sequence[str] | None = None,
    services: Sequence[str] = (),
    network: bool = False,
    env: Sequence[str] = (),
    paths: Sequence[str] = (),
) -> Task:
    """Only what was given is set, so that the rest can still come from `engine.yaml`."""
    for text in (*(build or ()), *services, *env, *paths):
        if re.search("[\0\ud800-\udfff]", text):
            raise InputError(f"{text!r} is not valid UTF-8 text.")
    granted, literal = _variables(env)
    access = Access(network=network, env=granted, paths=tuple(map(_existing, paths)))
    if build is not None:
        task = task.but(build=stopping_at_a_failure(tuple(filter(str.strip, build))))
    if services:
        task = task.but(services=_services(services))
    if literal:
        task = task.but(env=literal)
    return task.but(access=access) if access.granted else task


def _variables(given: Sequence[str]) -> tuple[tuple[str, ...], dict[str, str]]:
    """The names of the user's own variables, and the variables that came with a value."""
    granted, literal = [], {}
    for name, has_value, value in (each.partition("=") for each in given):
        if not is_variable_name(name):
            raise InputError(
                f"--env takes NAME or NAME=VALUE, and {name!r} is not a valid name for a variable."
            )
        if value == LEFT_OUT:
            raise InputError(
                f"--env {name}={LEFT_OUT} comes from a report, which leaves out a value that may be a "
                "secret. Put the real value in its place."
            )
        if has_value:
            literal[name] = value
        else:
            granted.append(name)
    return tuple(granted), literal


def _existing(typed: str) -> str:
    path = Path(typed).expanduser() if typed.startswith("~/") else Path(typed)
    if not (typed and os.path.lexists(path)):
        raise InputError(f"--path names {typed!r}, which does not exist.")
    # A link's own name is kept, because commands look for the file under that name.
    return str(path.parent.resolve() / path.name if path.is_symlink() else path.resolve())


def _services(names: Sequence[str]) -> tuple[Service, ...]:
    services = []
    for name in dict.fromkeys(names):
        try:
            services.append(Service.model_validate(name))
        except ValidationError as error:
            cause = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise InputError(f"--service {name}: {cause}.") from None
    for index, cause in clashes(services):
        raise InputError(f"--service {services[index].name} {cause}")
    return tuple(services)
