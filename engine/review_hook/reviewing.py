"""Running the engine's review on the agent's work."""

import shlex
from collections.abc import Sequence
from contextlib import suppress

import engine
from engine.api import Client
from engine.core.sandboxes import DEFAULT_SANDBOX
from engine.errors import EngineError, InputError
from engine.hook.install import LONGEST_REVIEW_SECONDS
from engine.review.outcome import as_review, review_of
from engine.review_hook import messages
from engine.review_hook.messages import Findings
from engine.review_hook.options import ReviewOptions
from engine.review_hook.own_work import Sides
from engine.review_hook.summary import findings_of
from engine.review_hook.trees import Trees
from engine.review_hook.turns import Turn

TITLE = "What the agent changed since the user's prompt"


def review(trees: Trees, sides: Sides, turn: Turn, options: ReviewOptions) -> Findings:
    """A review reads engine.yaml and .engine-dismissed from its base, so edits to them do not count."""
    change = trees.as_range(sides.base, sides.head, TITLE)
    with trees.visible_to_git(), engine.Client() as client:
        notes = []
        try:
            run_id = _start(client, change, turn, options, turn.prompts if options.with_model else ())
        except InputError as error:
            if not options.with_model:
                raise
            # A missing key is no reason to let a broken test through.
            run_id = _start(client, change, turn, options, ())
            notes.append(messages.model_unusable(error))
        _wait_or_cancel(client, run_id)
        run = as_review(client.load(run_id))
    # A dismissal that was made since the prompt may be the agent's, since it can run `engine dismiss`.
    new = [each for each in run.dismissals if not (each.shared or each.id in turn.dismissals)]
    notes += [messages.dismissed_since_prompt(run_id, each.id) for each in new]
    outcome = review_of(run.but(dismissals=[each for each in run.dismissals if each not in new]))
    assert outcome
    install_command = shlex.join(
        ["engine", "hook", "install", turn.host, "--review", *options.as_arguments()]
    )
    findings = findings_of(run, outcome, install_command)
    return findings._replace(notes=[*findings.notes, *notes])


def _start(client: Client, change: str, turn: Turn, options: ReviewOptions, prompts: Sequence[str]) -> str:
    """Starts the review. A model takes part only if there are prompts to check the change against."""
    return client.review(
        change,
        repo=turn.project,
        require=prompts,
        no_model=not prompts,
        fail_on=options.fail_on,
        verify=options.verify,
        setup=options.setup,
        build=options.build or None,
        services=options.service,
        network=options.network,
        env=options.env,
        paths=options.path,
        sandbox=options.sandbox or DEFAULT_SANDBOX,
        since_prompt=True,
    )


def _wait_or_cancel(client: Client, run_id: str) -> None:
    """Nobody would read a review that went on after the user had interrupted the hook."""
    try:
        client.wait(run_id, LONGEST_REVIEW_SECONDS)
    finally:
        if unfinished := client.load(run_id).live:
            with suppress(EngineError):  # It may have ended just now.
                client.cancel(run_id)
    if unfinished:
        raise EngineError(f"The review was still running after {LONGEST_REVIEW_SECONDS // 60} minutes.")
