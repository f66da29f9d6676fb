"""The command line that starts a review again as it was started."""

import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from engine.core.branch_review.run import ReviewRun
from engine.core.run import Run
from engine.core.sandboxes import DEFAULT_SANDBOX
from engine.present.needs import without_secrets
from engine.review.outcome import as_review

_LONGEST_REQUIREMENTS = 300


def review_command(run: Run, added: Iterable[str] = (), *, typed_in: Path | None = None) -> str:
    """`typed_in` is the folder of the user who started it.

    Without that, the command is for a report: it runs at the top of the repository, and leaves out
    the values that may be secret.
    """
    review = as_review(run)
    return shlex.join(("engine", "review", *_subject(review, typed_in), *_flags(review, typed_in), *added))


def _subject(run: ReviewRun, typed_in: Path | None) -> Iterator[str]:
    task = run.task
    if task.head and not (run.reviewed and run.reviewed.since_prompt):
        yield task.head
    if task.base:
        yield from ("--base", task.base)
    subfolder = run.base.subfolder if run.base else ""
    if typed_in and (subfolder or not typed_in.is_relative_to(task.repo)):
        yield from ("--repo", task.repo)
    elif subfolder:
        yield from ("--repo", subfolder)


def _flags(run: ReviewRun, typed_in: Path | None) -> Iterator[str]:
    task, options, reviewed = run.task, run.options, run.reviewed
    assert reviewed
    services = [
        each.full_form if typed_in else each.short_form
        for each in task.services
        if not each.run and ("services" not in run.from_defaults or each.name in reviewed.own_services)
    ]
    given = {
        name: value
        for name, value in task.env.items()
        if name not in run.guesses.variables and ("env" not in run.from_defaults or name in reviewed.own_env)
    }
    variables = [f"{name}={value}" for name, value in (given if typed_in else without_secrets(given)).items()]
    not_typed = (*run.from_defaults, *run.guesses.keys)
    found_by_itself = reviewed.verify_guessed or "verify" in run.from_defaults
    asked = task.requirements if reviewed.requirements_from == "user" and not options.no_model else ()
    # The name of the file is not stored, and its whole text would bury the command.
    is_ticket = len("".join(asked)) > _LONGEST_REQUIREMENTS or "\n" in "".join(asked)
    repeated = {
        "--require": () if is_ticket else asked,
        "--require-file": ["YOUR_TICKET"] if is_ticket else (),
        "--verify": task.verify if run.replaced_checks or not found_by_itself else (),
        "--setup": () if "setup" in run.from_defaults else task.setup,
        "--build": () if "build" in not_typed else task.build,
        "--service": () if "services" in run.guesses.keys else services,
        "--env": (*task.access.env, *variables),
        "--path": [path if typed_in else path.removeprefix(f"{task.repo}/") for path in task.access.paths],
        "--config": [reviewed.config] if reviewed.config else (),
    }
    for flag, values in repeated.items():
        for value in values:
            yield from (flag, value)
    if task.access.network:
        yield "--network"
    if options.no_model:
        yield "--no-model"
    elif options.model:
        yield from ("--model", options.model)
    if options.sandbox != DEFAULT_SANDBOX:
        yield from ("--sandbox", options.sandbox)
    if options.fail_on:
        yield from ("--fail-on", options.fail_on)
