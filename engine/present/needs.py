"""What a printed command needs around it to behave as it did in the sandbox."""

import shlex
from collections.abc import Mapping

from engine.core.credentials import find, hide
from engine.core.service import Service
from engine.core.task import Task
from engine.environment.services import usual_variables
from engine.files.flags import LEFT_OUT
from engine.sandbox.environment import secret_values


def needs(task: Task) -> str | None:
    """One sentence, or None for a task whose commands need nothing but the project's files."""
    parts = []
    if task.build:
        parts.append(f"a fresh build (`{' && '.join(task.build)}`)")
    parts += map(_service, task.services)
    addresses = usual_variables(task.services)
    own = without_secrets(task.env)
    variables = [f"{name}={shlex.quote(value)}" for name, value in (addresses | own).items()]
    if variables:
        parts.append(f"`{' '.join(variables)}`")
    if not parts:
        return None
    listed = " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))
    return hide(f"To run these commands yourself, you need {listed}.")


def without_secrets(env: Mapping[str, str]) -> dict[str, str]:
    """A report is passed around, so a value that may be a secret is left out."""
    return {
        name: LEFT_OUT if secret_values({name: value}) or find(value) else value
        for name, value in env.items()
    }


def _service(service: Service) -> str:
    if service.run:
        return f"the server {service.name} (`{service.run}`)"
    return f"an empty {service.name}{f' {service.version}' if service.version else ''} server"
