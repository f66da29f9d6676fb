"""The public API, which the command line and the dashboard use too.

Imports are made where they are needed: a submission starts its workers first, so that they load in parallel.
"""

from __future__ import annotations

import os
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from engine.core.sandboxes import DEFAULT_SANDBOX, Sandbox
from engine.dispatch import Dispatcher
from engine.errors import InputError
from engine.processes import pools
from engine.recovery import recover_checkouts
from engine.store import keys

if TYPE_CHECKING:
    from engine.core.advance import Outcome
    from engine.core.run import Run
    from engine.core.task import Task
    from engine.store.runs import Summary
    from engine.view import RunView
    from engine.workspace import Applied

StrPath = str | os.PathLike[str]


def validate(task: StrPath) -> Task:
    """The task as the engine understands it. Raises `InputError`, with file and line."""
    from engine.files.task import load_task

    return load_task(Path(task)).task


class Client(Dispatcher):
    """Submits, reads and steers runs. A run is named by its id, a unique prefix of that, or `last`."""

    def __init__(self, env: Mapping[str, str] | None = None) -> None:
        """`env` is laid over the process's environment, for the settings and for embedded workers."""
        super().__init__(env or {})
        recover_checkouts(self.settings.home)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if "store" in vars(self):
            self.store.close()

    def submit(
        self,
        *tasks: StrPath,
        model: str | None = None,
        replay: StrPath | None = None,
        sandbox: Sandbox = DEFAULT_SANDBOX,
        approve: bool = False,
        no_model: bool = False,
        fresh: bool = False,
    ) -> list[str]:
        """Queue one run for each task file, and return their ids. If any file is bad, none is queued."""
        with self._workers_for(len(tasks) or 1) as queue:
            from engine.core.events import Options
            from engine.intake.submission import checked
            from engine.intake.task_files import from_task_files
            from engine.intake.typed import known_sandbox

            options = Options(
                model=model, sandbox=known_sandbox(sandbox), approve=approve, no_model=no_model, fresh=fresh
            )
            intakes = from_task_files([Path(task) for task in tasks], no_model=no_model)
            submission = checked(self.settings, intakes, options, replay)
            return submission.commit(self.settings, self.store, queue)

    def run(
        self,
        goal: str,
        *,
        repo: StrPath | None = None,
        require: Sequence[str] = (),
        verify: Sequence[str] = (),
        setup: Sequence[str] | None = None,
        build: Sequence[str] | None = None,
        services: Sequence[str] = (),
        network: bool = False,
        env: Sequence[str] = (),
        paths: Sequence[StrPath] = (),
        approve: bool = False,
        after: str | None = None,
        model: str | None = None,
        replay: StrPath | None = None,
        sandbox: Sandbox | None = None,
        fresh: bool = False,
    ) -> str:
        """Queue a run on the repository around this folder, or on the result of `after`. Returns its id."""
        if after is not None and repo:
            raise InputError("--after goes on in the earlier run's repository. Leave out --repo.")
        with self._workers_for(1) as queue:
            from engine.core.events import Options
            from engine.intake.checkout import from_checkout
            from engine.intake.earlier_run import from_result_of
            from engine.intake.typed import goal_task, known_sandbox

            task = goal_task(
                goal, _several(require), _several(verify), None if setup is None else _several(setup)
            )
            task = _with_environment(task, build, services, network, env, paths)
            earlier = None if after is None else self.load(after)
            usual = earlier.options if earlier else Options()
            options = Options(
                model=model or usual.model,
                sandbox=known_sandbox(sandbox or usual.sandbox),
                approve=approve,
                fresh=fresh,
            )
            intake = from_result_of(earlier, task) if earlier else from_checkout(task, repo)
            return self._queue_one(intake, options, replay, queue)

    def review(
        self,
        change: str | None = None,
        *,
        base: str | None = None,
        repo: StrPath | None = None,
        require: Sequence[str] = (),
        verify: Sequence[str] = (),
        setup: Sequence[str] = (),
        build: Sequence[str] | None = None,
        services: Sequence[str] = (),
        network: bool = False,
        env: Sequence[str] = (),
        paths: Sequence[StrPath] = (),
        config: StrPath | None = None,
        no_model: bool = False,
        fail_on: Literal["untested"] | None = None,
        fresh: bool = False,
        model: str | None = None,
        replay: StrPath | None = None,
        sandbox: Sandbox = DEFAULT_SANDBOX,
        since_prompt: bool = False,
    ) -> str:
        """Queue a review of a branch, a range of commits or else the working tree, and return its id."""
        with self._workers_for(1) as queue:
            from engine.core.events import Options
            from engine.intake.git_range import from_git_range
            from engine.intake.typed import known_sandbox, review_task

            task = review_task(_several(require), _several(verify), _several(setup))
            task = _with_environment(task, build, services, network, env, paths)
            if fail_on not in (None, "untested"):
                raise InputError(f"fail_on is 'untested' or None, not {fail_on!r}.")
            options = Options(
                model=model, sandbox=known_sandbox(sandbox), no_model=no_model, fail_on=fail_on, fresh=fresh
            )
            own_config = None if config is None else Path(config)
            intake = from_git_range(task, change, base, repo, config=own_config, since_prompt=since_prompt)
            return self._queue_one(intake, options, replay, queue)

    def fix(self, run: str, *, model: str | None = None, replay: StrPath | None = None) -> str:
        """Queue a code run that mends a review's open findings on top of its change, and return its id."""
        with self._workers_for(1) as queue:
            from engine.core.events import Options
            from engine.intake.earlier_run import from_problems_of

            review = self.load(run)
            usual = review.options
            options = Options(model=model or usual.model, sandbox=usual.sandbox, fresh=usual.fresh)
            return self._queue_one(from_problems_of(review), options, replay, queue)

    def dismiss(self, run: str, *findings: str, undo: bool = False) -> list[str]:
        """Keep a review's findings out of this user's later reviews, or undo that. Returns their lines."""
        from engine.review.dismissals import dismiss, undo_dismissal

        return (undo_dismissal if undo else dismiss)(self.load(run), findings, self.settings.home)

    def wait(self, run: str, timeout: float | None = None) -> RunView:
        """The run once it has ended or is blocked, or as it stands after `timeout` seconds."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        run = self.store.resolve(run)
        for _ in self.follow(run):
            if time.monotonic() >= deadline:
                break
        return self.show(run)

    def show(self, run: str) -> RunView:
        from engine.view import RunView

        return RunView.of(self.load(run))

    def runs(self, limit: int | None = None) -> list[Summary]:
        """The newest first."""
        return self.store.summaries(limit)

    def diff(self, run: str) -> bytes:
        """The run's changes so far, as a patch for `git apply`."""
        loaded = self.load(run)
        return self.workspace(loaded).patch(loaded.snapshot)

    def apply(self, run: str, branch: str | None = None) -> Applied:
        """Merge a finished run's changes into the checkout, or commit them to a new branch. All or none."""
        from engine.delivery.branch import make_branch
        from engine.delivery.rules import require_a_verified_change
        from engine.present.commit import message

        loaded = self.load(run)
        require_a_verified_change(loaded)
        workspace = self.workspace(loaded)
        if branch is None:
            return workspace.apply(loaded.snapshot)
        return make_branch(
            workspace.open(loaded.snapshot),
            workspace.base,
            self.settings.home.resolve(),
            name=branch,
            submitted=self.store.entries(loaded.id)[0].at,
            message=partial(message, loaded),
            earlier=[workspace.open(start.snapshot) for start in workspace.base.starts],
        )

    def undo(self, run: str) -> tuple[str, ...]:
        """Take an apply out of the checkout, keeping later edits. Returns the paths that changed."""
        from engine.delivery.applying import undo
        from engine.delivery.rules import require_nothing_applied_on_top

        loaded, home = self.load(run), self.settings.home.resolve()
        require_nothing_applied_on_top(loaded, [each.run_id for each in self.runs()], self.load, home)
        return undo(self.workspace(loaded).base.path, home, loaded.id)

    def answer(self, run: str, text: str) -> RunView:
        """Add the text as a requirement. A blocked run goes on; a live one plans again at its next step."""
        from engine.core import steering
        from engine.view import RunView

        loaded, act = self.load(run), partial(steering.answer, text=text)
        if not (loaded.live and self.store.served(loaded.id)):
            return self._steer(loaded, act)
        steered = self.store.steer(loaded.id, act)
        if not steered.steering:  # It blocked meanwhile, so this resumed it, and its workers may be leaving.
            self.store.adopt(loaded.id, self._queue_for(1))
        return RunView.of(steered)

    def resume(
        self,
        run: str,
        *,
        dismiss: Sequence[str] = (),
        waive: Sequence[str] = (),
        write_scope: Sequence[str] = (),
        network: bool = False,
        env: Sequence[str] = (),
        paths: Sequence[StrPath] = (),
        setup: Sequence[str] | None = None,
        verify: Sequence[str] = (),
        build: Sequence[str] | None = None,
        services: Sequence[str] = (),
        model: str | None = None,
        sandbox: Sandbox | None = None,
    ) -> RunView:
        """Give a blocked run a fresh allowance, or a live one whose workers are gone new workers."""
        from engine.core import steering
        from engine.core.kinds import KINDS
        from engine.core.task import Task
        from engine.files.task import stopping_at_a_failure
        from engine.intake.typed import known_sandbox

        loaded = self.load(run)
        dismiss, write_scope = _several(dismiss), _several(write_scope)
        nothing = Task(goal="")
        given = _with_environment(nothing, build, services, network, env, paths)
        other_commands = setup is not None or build is not None or verify
        changes = (dismiss, waive, write_scope, given != nothing, other_commands, model, sandbox)
        if loaded.live and not any(changes):
            if not self.store.served(loaded.id):
                self._require_models(loaded.task.kind, loaded.options)
                self.store.adopt(loaded.id, self._queue_for(1))
            return self.show(loaded.id)
        options = loaded.options.but(model=model, replay=None) if model else loaded.options
        options = options.but(sandbox=known_sandbox(sandbox or options.sandbox))

        def act(blocked: Run) -> Outcome:
            return steering.resume(
                blocked,
                dismiss=dismiss,
                waive=_several(waive),
                write_scope=write_scope,
                access=given.access,
                options=options,
                setup=None if setup is None else stopping_at_a_failure(_several(setup)),
                verify=stopping_at_a_failure(_several(verify)),
                build=None if build is None else given.build,
                services=given.services,
                env=given.env,
            )

        resumed = self._steer(loaded.but(options=options), act)
        if dismiss and KINDS[loaded.task.kind].only_judges:
            self.dismiss(loaded.id, *dismiss)
        return resumed

    def cancel(self, run: str) -> RunView:
        """End the run, and any command or model call that it has under way."""
        from engine.core import steering
        from engine.store.progress import failing_so_far
        from engine.view import RunView

        run_id = self.store.resolve(run)
        failing = failing_so_far(self.store.redis, run_id)
        return RunView.of(self.store.steer(run_id, lambda now: steering.cancel(now, failing)))

    def record(self, run: str, path: StrPath) -> None:
        """Write the run's model replies as a script for `replay`."""
        from engine.llm.replay import recording

        events = (entry.event for entry in self.store.entries(self.store.resolve(run)))
        try:
            Path(path).write_text(recording(events), encoding="utf-8")
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from error

    def work(self, count: int = 1, *, allow_unsandboxed: bool = False) -> int:
        """Serve the shared queue until SIGTERM or SIGINT. Returns an exit code."""
        from engine.store.runs import open_store

        with closing(open_store(self.settings)):  # A wrong URL is an error here, not a worker's long wait.
            return pools.serve(self.settings, keys.SHARED_QUEUE, count, allow_unsandboxed=allow_unsandboxed)

    def stop(self) -> None:
        """Stop the embedded workers and server. Live runs keep their place, and can be resumed."""
        self.__exit__()
        pools.stop(self.settings)


def _with_environment(
    task: Task,
    build: Sequence[str] | None,
    services: Sequence[str],
    network: bool,
    env: Sequence[str],
    paths: Sequence[StrPath],
) -> Task:
    from engine.files.flags import with_environment

    return with_environment(
        task,
        build=None if build is None else _several(build),
        services=_several(services),
        network=network,
        env=_several(env),
        paths=_several(paths),
    )


def _several(given: StrPath | Sequence[StrPath]) -> tuple[str, ...]:
    """One string is one item. Taken letter by letter, `docs/*` would open the scope to `*`."""
    return tuple(str(item) for item in ([given] if isinstance(given, str | os.PathLike) else given))
