"""Commands that other agents call."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer

from engine.cli.options import Json, Model, Sandbox, as_typed, group
from engine.cli.output import out, say
from engine.errors import InputError
from engine.hook.hosts import HOSTS

commands, command = group("Gate")
hook = typer.Typer(
    no_args_is_help=True, help="Deny another agent's writes until its plan has passed a probe."
)
commands.add_typer(hook, name="hook", rich_help_panel="Gate")


class HostName(StrEnum):
    claude = "claude"
    codex = "codex"
    gemini = "gemini"


@command()
def probe(
    context: typer.Context,
    card: Annotated[Path | None, typer.Argument(help="A plan or task card, in Markdown or YAML.")] = None,
    diff: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Probe this diff, applied or not. `-` reads it in.")
    ] = None,
    require: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="A requirement, besides the card's.")
    ] = None,
    write: Annotated[bool, typer.Option("--write", help="Write the ledger into the card.")] = False,
    form: Annotated[
        Literal["text", "yaml", "json"], typer.Option("--format", help="Of the output.")
    ] = "text",
    as_json: Json = False,
    model: Model = None,
    replay: Annotated[Path | None, typer.Option(help="Take the model's replies from a script.")] = None,
    sandbox: Sandbox = None,
) -> None:
    """Probe a plan, card or diff. Exits 0 on a pass, 1 on an issue, 3 if blocked."""
    from engine.cards.probe import Arguments, probe_work
    from engine.cards.verdict import EXIT_CODES, Unfinished, printed

    if card and card.suffix in (".diff", ".patch"):
        raise InputError(f"{card} is a diff. Pass it as --diff, with a card or with --require TEXT.")
    arguments = Arguments(
        card, diff, [*map(as_typed, require or ())], write, model, replay, sandbox or "bubblewrap"
    )
    verdict = probe_work(arguments, context.obj)
    if isinstance(verdict, Unfinished):
        say(f"The probe could not finish, so nothing has passed. {verdict.reason}")
    if text := printed(verdict, "json" if as_json else form):
        out(text)
    if verdict.status == "passed" and not (verdict.may_write or diff):
        say("This gives the hook no pass. For one, the card must hold its requirements and write_scope.")
    raise typer.Exit(EXIT_CODES[verdict.status])


@command()
def check(
    cards: Annotated[list[Path], typer.Argument(metavar="CARD...", help="Cards, in Markdown or YAML.")],
    tree: Annotated[
        bool, typer.Option("--tree", help="Also fail on changes that the card's pass does not allow.")
    ] = False,
) -> None:
    """Check cards' ledgers, with no model and no server."""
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
        list[HostName] | None, typer.Argument(help="By default, those that have a folder in the project.")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Take the hook and the skill out again.")] = False,
) -> None:
    """Add the hook and the skill to the project in this folder."""
    from engine.hook import install as installer
    from engine.hook.switches import why_off

    project = Path.cwd()
    if project == Path.home().resolve():
        raise InputError("In the home directory the hook would gate every project. Run this in one of them.")
    names = [host.value for host in hosts or ()] or installer.hosts_in(project)
    if not names and not remove:
        raise InputError(f"Name the agent: engine hook install {'|'.join(HOSTS)}")
    done = installer.install(project, names, remove=remove)
    advice = [] if remove else [HOSTS[name].then for name in dict.fromkeys(names)]
    off = [] if remove else [reason for name in dict.fromkeys(names) if (reason := why_off(project, name))]
    out("\n".join((*done, *(advice if done else ["Nothing needed changing."]), *off)))


def _judge(context: typer.Context) -> None:
    """Judge the tool call on standard input. Exits 2 to deny it."""
    from engine.hook.judge import main

    raise typer.Exit(main(context.info_name or ""))


for _name in HOSTS:
    hook.command(_name)(_judge)
