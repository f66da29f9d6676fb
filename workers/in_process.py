"""Advancing a run in this process: the same states as under a worker, with no Redis, lease or queue."""

from collections.abc import Callable
from threading import Event
from typing import TYPE_CHECKING

import states
from engine import llm
from engine.core.ports import RunLog
from engine.core.run import Run
from engine.settings import Settings
from engine.workspace import Workspace
from states import Services

if TYPE_CHECKING:
    from redis import Redis


def services_for(
    log: RunLog, settings: Settings, redis: "Redis | None" = None, stop: Event | None = None
) -> Services:
    run, workspace = log.run, None
    if run.base:
        workspace = Workspace(
            run.base,
            home=settings.home,
            blobs=log.blobs,
            run_id=run.id,
            task=run.task,
            sandbox=run.options.sandbox,
            stop=stop,
        )
    return Services(llm.connect(settings, run.options, log.blobs, stop), workspace, redis, settings, stop)


def take_steps(log: RunLog, services: Services, until: Callable[[Run], object] = lambda _: False) -> Run:
    """The run once it rests, or once the condition holds."""
    while log.run.live and not until(log.run):
        log.checkpoint()
        states.take_step(log, services)
    return log.run


def run_to_rest(log: RunLog, settings: Settings) -> Run:
    services = services_for(log, settings)
    try:
        return take_steps(log, services)
    finally:
        if services.workspace:
            services.workspace.discard()
