"""What a user may do to a run: answer it, resume it, or cancel it."""

import re
from collections.abc import Mapping, Sequence

from engine.core.advance import Outcome
from engine.core.code.scope import slip_in
from engine.core.credentials import hide
from engine.core.events import Ended, Options, Resumed, Steered
from engine.core.kinds import KINDS
from engine.core.machine import FINAL, Trigger
from engine.core.run import Run
from engine.core.service import Service, joined
from engine.core.task import Access
from engine.errors import InputError


def answer(run: Run, text: str) -> Outcome:
    """A blocked run goes on with the text as a requirement. A live one plans again at its next step."""
    if not run.live:
        return resume(run, answer=text)
    if not KINDS[run.task.kind].table.steerable:
        raise InputError(f"Run {run.id} is a {run.task.kind}, which has no plan to steer.")
    _check_texts(text)
    return Outcome([Steered(text=hide(text))])


def resume(
    run: Run,
    *,
    answer: str | None = None,
    dismiss: Sequence[str] = (),
    waive: Sequence[str] = (),
    write_scope: Sequence[str] = (),
    access: Access | None = None,
    options: Options | None = None,
    setup: Sequence[str] | None = None,
    verify: Sequence[str] = (),
    build: Sequence[str] | None = None,
    services: Sequence[Service] = (),
    env: Mapping[str, str] | None = None,
) -> Outcome:
    """Grant a blocked run a fresh allowance. Scope and access only ever widen."""
    if run.block is None:
        raise InputError(f"Run {run.id} is {run.status}, not blocked.")
    _check_texts(answer, *write_scope, options.model if options else None, *(setup or ()), *verify)
    if not all(map(str.strip, verify)):
        raise InputError("A command for `verify` is empty.")
    if (setup is not None or verify or build or services or env) and not KINDS[run.task.kind].has_repository:
        raise InputError(f"Run {run.id} runs no command, so it has no `setup` or `verify`.")
    for glob in write_scope:
        if slip := slip_in(glob):
            raise InputError(f"The write scope {glob!r} {slip}")
    open_ids = [*(issue.finding.id for issue in run.issues), *run.open_points]
    if unknown := [name for name in dismiss if name not in open_ids]:
        raise InputError(f"{unknown[0]} is not an open issue. Open: {', '.join(open_ids) or 'none'}.")
    ids = [requirement.id for requirement in run.requirements]
    if unknown := [name for name in waive if name not in ids]:
        raise InputError(f"{unknown[0]} is not a requirement. The run has {', '.join(ids)}.")
    event = Resumed(
        waived=tuple(waive),
        answer=answer and hide(answer),
        dismissed=tuple(dismiss),
        write_scope=_union(run.task.write_scope or ("**",), write_scope) if write_scope else None,
        access=run.task.access.widened(access) if access and access.granted else None,
        options=options,
        setup=None if setup is None else tuple(filter(str.strip, setup)),
        verify=tuple(verify) or None,
        build=None if build is None else tuple(build),
        services=joined(services, run.task.services) if services else None,
        env=run.task.env | dict(env) if env else None,
    )
    return Outcome([event], Trigger.RESUMED)


def cancel(run: Run, failing: Sequence[str] = ()) -> Outcome:
    """`failing` names the tests that have failed in a run of the suite that is still under way."""
    if run.state in FINAL:
        raise InputError(f"Run {run.id} has already ended: it is {run.status}.")
    return Outcome([Ended(reason="Cancelled by the user.", failing=tuple(failing))], Trigger.CANCELLED)


def _check_texts(answer: str | None, *others: str | None) -> None:
    if answer is not None and not answer.strip():
        raise InputError("The answer is empty.")
    for text in filter(None, (answer, *others)):
        if re.search("[\ud800-\udfff]", text):
            raise InputError(f"{text!r} is not valid UTF-8. Check the terminal's encoding.")


def _union(old: Sequence[str], new: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*old, *new)))
