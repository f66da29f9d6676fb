"""Reading the runs in a home folder or a shared Redis. Nothing here starts a worker or changes a run.

Imports are made where they are needed, since a submission starts its workers before it loads anything else.
"""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from engine.errors import InputError
from engine.settings import Settings

if TYPE_CHECKING:
    from engine.core.run import Run
    from engine.store.runs import Store
    from engine.workspace import Workspace


class StoredRuns:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @cached_property
    def store(self) -> Store:
        from engine.store.runs import open_store

        return open_store(self.settings)

    def load(self, run: str) -> Run:
        from engine.core.kinds import KINDS

        loaded = self.store.load(self.store.resolve(run))
        if not KINDS[loaded.task.kind].only_judges:
            return loaded
        from engine.review.dismissals import with_present_dismissals

        return with_present_dismissals(loaded, self.settings.home)

    def workspace(self, run: Run) -> Workspace:
        from engine.workspace import Workspace

        if run.base is None:
            raise InputError(
                f"Run {run.id} changes no repository. `engine report {run.id}` shows its result."
            )
        home, blobs, sandbox = self.settings.home, self.store.blobs(run.id), run.options.sandbox
        return Workspace(run.base, home=home, blobs=blobs, run_id=run.id, task=run.task, sandbox=sandbox)
