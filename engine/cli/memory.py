"""Commands that read and correct research memories."""

import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated

import typer

import engine
from engine.cli.options import Json, as_typed
from engine.cli.output import out, say
from engine.errors import InputError

if TYPE_CHECKING:
    from engine.core.research.conclusions import Conclusion
    from engine.research.memory import Memory

Name = Annotated[
    str | None,
    typer.Option(
        "--memory", metavar="NAME", help="The memory to use. You need this only if there are several."
    ),
]
Id = Annotated[str, typer.Argument(metavar="ID", help="A conclusion's id, such as C12.", callback=as_typed)]

_NO_MEMORY = "There is no memory yet. One is made when the report of a research run passes its review."

commands, _memory = typer.Typer(), typer.Typer()
commands.add_typer(_memory, name="memory", rich_help_panel="Read runs and reviews")


@_memory.callback(invoke_without_command=True)
def memories(context: typer.Context) -> None:
    """Read or correct what research runs have concluded. With no command, list the memories."""
    if context.invoked_subcommand:
        return
    from engine.present.words import count
    from engine.research.memory import Memory, names

    redis = engine.Client().store.redis
    held = names(redis)
    for name in held:
        out(f"{name}  {count(Memory(redis, name).current(), 'current conclusion')}")
    say("Next: engine memory list" if held else _NO_MEMORY)


@_memory.command("list")
def list_conclusions(
    name: Name = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Also list the conclusions that are no longer current.")
    ] = False,
    as_json: Json = False,
) -> None:
    """List the current conclusions, oldest first."""
    _print((each for each in open_memory(name) if everything or each.status == "current"), as_json)


@_memory.command()
def search(
    words: Annotated[list[str], typer.Argument(help="What to search for.")],
    name: Name = None,
    as_json: Json = False,
) -> None:
    """Search the current conclusions as a research run does, and list the best matches first."""
    from engine.research.recall import embedder_of, recall

    embedder = embedder_of(engine.Client().settings)
    _print(recall(open_memory(name), [as_typed(" ".join(words))], 10, embedder)[0], as_json)


@_memory.command()
def show(conclusion: Id, name: Name = None, as_json: Json = False) -> None:
    """Show a conclusion's history, including the conclusions that came before and after it."""
    lineage = open_memory(name).lineage(conclusion)
    if as_json:
        _print(lineage, as_json)
    else:
        out("\n\n".join("\n".join(_history(each)) for each in lineage))


@_memory.command()
def check(name: Name = None, as_json: Json = False) -> None:
    """Check that the source of each conclusion still contains its quote.

    This needs no model. A conclusion whose quote is gone is stale, and then the exit code is 1.
    """
    from engine.research.staleness import check_memory

    checked = check_memory(open_memory(name), engine.Client().settings)
    kinds = [each.status for each in checked]
    if as_json:
        print(json.dumps([each._asdict() for each in checked]))
    else:
        for each in checked:
            if each.status != "stands":
                out(f"{each.id:5} {each.status:7}  {each.claim}  ({each.reason})")
        out(f"{kinds.count('stands')} stand, {kinds.count('stale')} stale, {kinds.count('unknown')} unknown.")
    if "stale" in kinds:
        say("Next: run the research again, or engine memory retract ID")
        raise typer.Exit(1)


@_memory.command()
def retract(
    conclusion: Id,
    name: Name = None,
    reason: Annotated[str, typer.Option(help="Why you retract it. This is kept in its history.")] = "",
) -> None:
    """Withdraw a conclusion, so that later runs do not use it. Its history is kept."""
    reason = as_typed(reason)
    out("\n".join(_history(open_memory(name).retract(conclusion, reason))))


def open_memory(name: str | None) -> "Memory":
    from engine.research.memory import Memory, names

    redis = engine.Client().store.redis
    held = names(redis)
    if not held:
        raise InputError(_NO_MEMORY)
    if name in held or (name is None and len(held) == 1):
        return Memory(redis, name or held[0])
    trouble = "There are several memories" if name is None else f"There is no memory {name}"
    raise InputError(f"{trouble}. With --memory, choose one of: {', '.join(held)}.")


def _print(conclusions: Iterable["Conclusion"], as_json: bool) -> None:
    if as_json:
        print(json.dumps([{"status": each.status, **each.model_dump()} for each in conclusions]))
        return
    lines = [f"{c.id:5} {c.date[:10]}  {c.status:10}  {c.claim}  ({c.source})" for c in conclusions]
    if lines:
        out("\n".join(lines))
    else:
        say("No conclusions.")


def _history(conclusion: "Conclusion") -> Iterator[str]:
    yield f"{conclusion.id} ({conclusion.status}): {conclusion.claim}"
    replaced = f", in place of {', '.join(conclusion.supersedes)}" if conclusion.supersedes else ""
    yield f"  {conclusion.date[:10]}  concluded in run {conclusion.run_id}{replaced}"
    yield f"{'':14}{conclusion.source}: “{conclusion.quote}”"
    for change in conclusion.changes:
        successor = f" by {change.successor}" if change.successor else ""
        run = f" in run {change.run_id}" if change.run_id else ""
        reason = f": {' '.join(change.reason.split())}" if change.reason else ""
        yield f"  {change.date[:10]}  {change.kind}{successor}{run}{reason}"
        if said := change.statement:
            yield f"{'':14}{'against ' * (change.kind == 'upheld')}{said.source}: “{said.quote}”"
