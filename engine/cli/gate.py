"""Commands for guarding another agent: probing its plan, checking its card, and installing our hooks."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer

from engine.cli.environment import Build, Env, Network, Paths, Services, Setup, Verify
from engine.cli.options import Json, Model, Replay, Sandbox, as_typed, group
from engine.cli.output import out, say
from engine.errors import InputError
from engine.hook.hosts import HOSTS

_PANEL = "Guard your coding agent"

commands, command = group(_PANEL)
hook = typer.Typer(
    no_args_is_help=True, help="Have the engine check the work of Claude Code, Codex or Gemini CLI."
)
commands.add_typer(hook, name="hook", rich_help_panel=_PANEL)

_NOTHING_TO_DO = "Nothing needed changing."


class HostName(StrEnum):
    claude = "claude"
    codex = "codex"
    gemini = "gemini"


@command()
def probe(
    context: typer.Context,
    card: Annotated[
        Path | None,
        typer.Argument(help="The card, which is a Markdown or YAML file with a task and its plan."),
    ] = None,
    diff: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Probe this diff, whether or not it is applied. Give `-` for standard input."
        ),
    ] = None,
    require: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="Add a requirement to those in the card. May be repeated."),
    ] = None,
    write: Annotated[
        bool, typer.Option("--write", help="Write the findings into the card, under `probe_ledger`.")
    ] = False,
    form: Annotated[
        Literal["text", "yaml", "json"],
        typer.Option("--format", help="The format in which the result is printed."),
    ] = "text",
    as_json: Json = False,
    model: Model = None,
    replay: Replay = None,
    sandbox: Sandbox = None,
) -> None:
    """Have a model look for defects in another agent's plan or diff, and check its evidence.

    The exit code is 0 if the work passes, 1 if an issue is confirmed, and 3 if the probe is blocked.
    """
    from engine.cards.probe import Arguments, probe_work
    from engine.cards.verdict import EXIT_CODES, UnfinishedProbe, printed

    if card and card.suffix in (".diff", ".patch"):
        raise InputError(f"{card} is a diff. Pass it as --diff, with a card or with --require TEXT.")
    arguments = Arguments(
        card, diff, [*map(as_typed, require or ())], write, model, replay, sandbox or "bubblewrap"
    )
    verdict = probe_work(arguments, context.obj)
    if isinstance(verdict, UnfinishedProbe):
        say(f"The probe could not finish, so nothing has passed. {verdict.reason}")
    if text := printed(verdict, "json" if as_json else form):
        out(text)
    if verdict.status == "passed" and not (verdict.may_write or diff):
        say(
            "The plan gate will still deny writes. To get a pass, the card itself must state the task and "
            "its write_scope."
        )
    raise typer.Exit(EXIT_CODES[verdict.status])


@command()
def check(
    cards: Annotated[
        list[Path], typer.Argument(metavar="CARD...", help="One or more cards, in Markdown or YAML.")
    ],
    tree: Annotated[
        bool,
        typer.Option("--tree", help="Also fail if files have changed that the probed card does not allow."),
    ] = False,
) -> None:
    """Check that the findings in a card are well formed, and that their evidence exists. Needs no model."""
    from engine.cards.card import Card
    from engine.cards.check import problems

    worst = 0
    for path in cards:
        try:
            card = Card.read(path)
            # A pass is the better proof of a probe, so with one the card need not hold the ledger.
            found = [] if tree and card.ledger is None else list(problems(card))
            if tree:
                from engine.cards.granting import disallowed_changes

                found += disallowed_changes(card)
            worst = max(worst, bool(found))
        except InputError as error:
            found, worst = [str(error)], 2
        out("\n".join(found) or f"{path}: ok")
    raise typer.Exit(int(worst))


@hook.command()
def install(
    hosts: Annotated[
        list[HostName] | None,
        typer.Argument(help="The agents. The default is those that have a settings folder in the project."),
    ] = None,
    review: Annotated[
        bool, typer.Option("--review", help="Install the review hook instead of the plan gate.")
    ] = False,
    remove: Annotated[
        bool, typer.Option("--remove", help="Remove both hooks. With --review, remove only the review hook.")
    ] = False,
    with_model: Annotated[
        bool, typer.Option("--with-model", help="Also have your model review the change against your prompt.")
    ] = False,
    fail_on: Annotated[
        Literal["untested"] | None, typer.Option(help="Also send the agent back for untested lines.")
    ] = None,
    verify: Verify = None,
    setup: Setup = None,
    build: Build = None,
    services: Services = None,
    network: Network = False,
    env: Env = None,
    paths: Paths = None,
    sandbox: Sandbox = None,
) -> None:
    """Add a hook to your agent's settings in this folder.

    The review hook (--review) sends the agent back when it is about to stop with a broken change.
    The plan gate denies the agent's writes until its plan has passed a probe.
    """
    from engine.hook import install as installer
    from engine.hook.switches import why_off
    from engine.review_hook.options import ReviewOptions
    from engine.review_hook.trees import WorkingCopy

    project = Path.cwd()
    options = ReviewOptions(
        with_model=with_model,
        fail_on=fail_on,
        verify=[*map(as_typed, verify or ())],
        setup=[*map(as_typed, setup or ())],
        build=[*map(as_typed, build or ())],
        service=services or [],
        network=network,
        env=[*map(as_typed, env or ())],
        path=[str(each.expanduser().absolute()) for each in paths or ()],
        sandbox=sandbox,
    ).as_arguments()
    if options and (remove or not review):
        flag = options[0].partition("=")[0]
        raise InputError(
            f"{flag} is for installing the review hook: engine hook install HOST --review {flag}"
        )
    if project == Path.home().resolve():
        raise InputError(
            "In the home directory the hook would apply to every project. Run this in a project's folder."
        )
    names = [*dict.fromkeys(host.value for host in hosts or ())] or installer.hosts_in(project)
    if remove:
        done = installer.uninstall(project, names, ["review hook"] if review else installer.HOOKS)
        out("\n".join(done) or _NOTHING_TO_DO)
        return
    if not names:
        raise InputError(f"Name the agent: engine hook install {'|'.join(HOSTS)}{' --review' * review}")
    if review and not WorkingCopy.around(project):
        raise InputError(f"{project} is not in a git repository, which the review hook needs.")
    done = installer.install(project, names, "review hook" if review else "plan gate", options)
    next_steps = [HOSTS[name].after_installing for name in names] if done else [_NOTHING_TO_DO]
    warnings = [reason for name in names if (reason := why_off(project, name))]
    out("\n".join((*done, *next_steps, *warnings)))


@hook.command("review", hidden=True, context_settings={"ignore_unknown_options": True})
def answer_event(host: HostName, options: Annotated[list[str] | None, typer.Argument()] = None) -> None:
    """The review hook itself. An agent's host calls it, with an event on standard input."""
    from engine.review_hook.events import main

    main(host.value, options or ())


def _judge_tool_call(context: typer.Context) -> None:
    """The plan gate itself, which your agent calls. It reads a tool call, and exits 2 to deny it."""
    from engine.hook.judge import main

    raise typer.Exit(main(context.info_name or ""))


for _name in HOSTS:
    hook.command(_name)(_judge_tool_call)
