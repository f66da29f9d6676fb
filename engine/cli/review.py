"""The command that reviews a change that someone else made."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

import engine
from engine.cli import review_output
from engine.cli.environment import Build, Env, Network, Paths, Services, Setup, Verify
from engine.cli.options import Detach, Json, Model, Replay, Sandbox, as_typed, group, texts
from engine.core.sandboxes import DEFAULT_SANDBOX
from engine.errors import InputError

commands, command = group("Review a change")


@command()
def review(
    change: Annotated[
        str | None,
        typer.Argument(help="A branch, a commit or a range A..B. The default is your files as they are now."),
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(metavar="REF", help="Compare with this branch or commit instead of the default branch."),
    ] = None,
    require: Annotated[
        list[str] | None,
        texts("TEXT", "Say what the change should do, instead of using its commit messages."),
    ] = None,
    require_file: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Read the requirements from a file, one from each paragraph or list item."
        ),
    ] = None,
    verify: Verify = None,
    setup: Setup = None,
    build: Build = None,
    services: Services = None,
    network: Network = False,
    env: Env = None,
    paths: Paths = None,
    config: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Use this file instead of the base branch's engine.yaml."),
    ] = None,
    allow_empty: Annotated[
        bool, typer.Option("--allow-empty", help="Exit 0 if there is nothing to review.")
    ] = False,
    no_model: Annotated[
        bool, typer.Option("--no-model", help="Only run the tests. This needs no model and no key.")
    ] = False,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Do all the work again, and reuse nothing from earlier reviews.")
    ] = False,
    fix: Annotated[
        bool, typer.Option("--fix", help="After the review, have a model mend the problems.")
    ] = False,
    fail_on: review_output.FailOnOption = None,
    form: review_output.FormatOption = "text",
    as_json: Json = False,
    output: review_output.OutputOption = None,
    repo: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            help="The project's folder. The default is the top of the repository that you are in.",
        ),
    ] = None,
    earlier: Annotated[
        str | None,
        typer.Option(
            "--run", metavar="RUN", help="Return to this earlier review instead of starting a new one."
        ),
    ] = None,
    model: Model = None,
    replay: Replay = None,
    sandbox: Sandbox = None,
    detach: Detach = False,
) -> None:
    """Review uncommitted work, a branch or a range of commits.

    The exit code is 0 if the review passes, 1 if it finds a problem, and 3 if it cannot tell.
    """
    form = review_output.chosen_format(form, as_json=as_json)
    review_output.check_files(output or ())
    if detach and (fix or output or form not in ("text", "json")):
        raise InputError(
            "--detach returns before there is a result. Ask for it later: engine review --run RUN"
        )
    environment = (verify, setup, build, services, network, env, paths, config, sandbox)
    if earlier and any((change, base, require, require_file, no_model, fresh, repo, *environment)):
        raise InputError(
            "--run returns to an earlier review, whose settings cannot change. Leave it out to start a new "
            "one."
        )
    client = engine.Client()
    if fix and not replay:
        client.require_model(model)
    if earlier:
        run_id = _reopen(client, earlier)
    else:
        from engine.review.requirements import from_file

        with review_output.passing_if_empty(form, output or ()) if allow_empty else nullcontext():
            run_id = client.review(
                change,
                base=base,
                repo=repo,
                require=[*map(as_typed, require or ()), *(from_file(require_file) if require_file else ())],
                verify=[*map(as_typed, verify or ())],
                setup=[*map(as_typed, setup or ())],
                build=[*map(as_typed, build)] if build else None,
                services=services or (),
                network=network,
                env=[*map(as_typed, env or ())],
                paths=paths or (),
                config=config,
                no_model=no_model,
                fail_on=fail_on,
                fresh=fresh,
                model=model,
                replay=replay,
                sandbox=sandbox or DEFAULT_SANDBOX,
            )

    from engine.cli import follow

    follow.tell_choices(client, [run_id])
    if detach:
        follow.follow_to_end(client, [run_id], detach=True, as_json=form == "json")
    info = follow.follow_quietly(client, run_id)
    info = review_output.deliver(info, form, output or (), fail_on)
    if fix:
        review_output.mend(client, info, model, replay)
    raise typer.Exit(follow.exit_code(info.run))


def _reopen(client: "engine.Client", name: str) -> str:
    from engine.review.outcome import as_review

    run = as_review(client.load(name))
    if run.live:
        client.resume(run.id)
    return run.id
