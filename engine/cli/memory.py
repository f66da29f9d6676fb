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

Name = Annotated[str | None, typer.Option("--memory", metavar="NAME", help="Needed once there are several.")]
Id = Annotated[str, typer.Argument(metavar="ID", help="A conclusion, such as C12.", callback=as_typed)]

commands, _memory = typer.Typer(), typer.Typer()
commands.add_typer(_memory, name="memory", rich_help_panel="Read")


@_memory.callback(invoke_without_command=True)
def memories(context: typer.Context) -> None:
    """List the research memories; or list, search, show, check or retract their conclusions."""
    if context.invoked_subcommand:
        return
    from engine.present.words import count
    from engine.research.memory import Memory, names

    redis = engine.Client().store.redis
    held = names(redis)
    for name in held:
        out(f"{name}  {count(Memory(redis, name).current(), 'current conclusion')}")
    say("Next: engine memory list" if held else "There is no memory yet. A passed research report makes one.")


@_memory.command("list")
def list_conclusions(
    name: Name = None,
    everything: Annotated[bool, typer.Option("--all", help="Those that no longer stand too.")] = False,
    as_json: Json = False,
) -> None:
    """List the current conclusions, oldest first."""
    _print((each for each in open_memory(name) if everything or each.status == "current"), as_json)


@_memory.command()
def search(words: list[str], name: Name = None, as_json: Json = False) -> None:
    """Recall current conclusions as a review would, the best match first."""
    from engine.research.recall import embedder_of, recall

    embedder = embedder_of(engine.Client().settings)
    _print(recall(open_memory(name), [as_typed(" ".join(words))], 10, embedder)[0], as_json)


@_memory.command()
def show(conclusion: Id, name: Name = None, as_json: Json = False) -> None:
    """Show a conclusion's history, with those that it replaced and those that replaced it."""
    lineage = open_memory(name).lineage(conclusion)
    if as_json:
        _print(lineage, as_json)
    else:
        out("\n\n".join("\n".join(_history(each)) for each in lineage))


@_memory.command()
def check(name: Name = None, as_json: Json = False) -> None:
    """See whether the sources still have each conclusion's quote. Needs no model. Exits 1 if one is stale."""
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
    conclusion: Id, name: Name = None, reason: Annotated[str, typer.Option(help="Kept in its history.")] = ""
) -> None:
    """Stop a conclusion from being recalled. Its history stays."""
    reason = as_typed(reason)
    out("\n".join(_history(open_memory(name).retract(conclusion, reason))))


def open_memory(name: str | None) -> "Memory":
    from engine.research.memory import Memory, names

    redis = engine.Client().store.redis
    held = names(redis)
    if not held:
        raise InputError("There is no memory yet. A passed research report makes one.")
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
