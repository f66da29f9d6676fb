"""Commands that look after workers and stored runs, and serve the dashboard."""

import fcntl
import math
import signal
import time
from pathlib import Path
from typing import Annotated

import typer

import engine
from engine.cli.options import Model, group
from engine.cli.output import out, say

_DAY = 24 * 60 * 60
_ENDED = ("done", "failed", "cancelled")

commands, command = group("Operate the engine")


@command()
def worker(
    count: Annotated[int, typer.Option("-n", min=1, help="How many worker processes to start.")] = 1,
    allow_unsandboxed: Annotated[
        bool, typer.Option("--allow-unsandboxed", help="Accept runs that ask for `--sandbox none`.")
    ] = False,
) -> None:
    """Work on the runs that are queued in a shared Redis (ENGINE_REDIS_URL), until you press Ctrl-C."""
    client = engine.Client()
    for warning in client.store.warnings():
        say(f"warning: {warning}")
    if not client.settings.redis_url:
        say("warning: ENGINE_REDIS_URL is not set. Without it, each run starts its own workers.")
    raise typer.Exit(client.work(count, allow_unsandboxed=allow_unsandboxed))


@command()
def stop() -> None:
    """Stop the workers and the Redis server that the engine started. Unfinished runs can be resumed."""
    engine.Client().stop()


@command()
def doctor(context: typer.Context, model: Model = None) -> None:
    """Check that Redis, the sandbox and your models work, and that the model tells true claims from false."""
    from engine.doctor import diagnose

    healthy = True
    for part, health, text in diagnose(engine.Client(), context.obj, model):
        out(f"{health:8}{part:9}" + text.replace("\n", "\n" + " " * 17))
        healthy &= health != "problem"
    raise typer.Exit(0 if healthy else 1)


@command()
def export(
    file: Annotated[
        Path, typer.Argument(help="The file to write. It is compressed if its name ends in .gz.")
    ],
    runs: Annotated[
        list[str] | None, typer.Argument(metavar="[RUN]...", help="Export these runs instead of everything.")
    ] = None,
    memories: Annotated[
        list[str] | None,
        typer.Option(
            "--memory", metavar="NAME", help="Export this memory instead of everything. May be repeated."
        ),
    ] = None,
) -> None:
    """Save your runs and research memories in a file, as a backup or to move them."""
    from engine.cli.memory import open_memory
    from engine.present import words
    from engine.research.memory import names
    from engine.research.transfer import saved
    from engine.store.archive import export_runs

    client = engine.Client()
    run_ids = [*map(client.store.resolve, runs or ())]
    if not (runs or memories):
        run_ids, memories = [run.run_id for run in reversed(client.runs())], names(client.store.redis)
    copies = [saved(open_memory(name)) for name in dict.fromkeys(memories or ())]
    export_runs(client.store, run_ids, file, [each.model_dump(exclude_defaults=True) for each in copies])
    carried = "".join(f", memory {each.name}" for each in copies)
    say(f"Exported {words.count(len(run_ids), 'run')}{carried} to {file}.")


@command("import")
def import_(file: Annotated[Path, typer.Argument(help="A file that `engine export` wrote.")]) -> None:
    """Add the runs and research memories from an exported file to your own."""
    from engine.present import words
    from engine.research.memory import Memory
    from engine.research.transfer import Saved, restore
    from engine.store.archive import import_runs

    store = engine.Client().store
    copies: list[Saved] = []
    known: list[str] = []
    run_ids = import_runs(store, file, lambda each: copies.append(Saved.model_validate(each)), known.append)
    for run_id in run_ids:
        out(run_id)
    if known:
        say(f"Already here: {words.count(len(known), 'run')} of {len(run_ids)}.")
    for copy in copies:
        name = restore(store.redis, copy)
        apart = f" as {name}, because the one here has another history" * (name != copy.name)
        say(f"Imported memory {copy.name}{apart}.")
        if foreign := Memory(store.redis, name).foreign():
            cited = words.count(len(foreign), "source")
            say(f"It cites {cited} that will not be read unless a task names them in `sources`.")


@command()
def gc(
    older_than: Annotated[
        float | None,
        typer.Option(
            metavar="DAYS", min=0, help="Also delete the runs that ended at least this many days ago."
        ),
    ] = None,
) -> None:
    """Delete old test results, and working copies that no run needs. Only --older-than deletes runs."""
    from engine.delivery.applying import forget
    from engine.files.locks import workspaces_locked
    from engine.present import words
    from engine.processes import server_files
    from engine.reuse.kept import KeptResults
    from engine.workspace import collect_garbage

    client = engine.Client()
    home = client.settings.home
    cutoff = -math.inf if older_than is None else time.time() - older_than * _DAY
    with workspaces_locked(home, fcntl.LOCK_EX):
        runs = client.runs()
        old = {run.run_id for run in runs if run.status in _ENDED and run.updated_at <= cutoff}
        kept = [client.load(run.run_id) for run in runs if run.run_id not in old]
        bases, live = [run.base for run in kept if run.base], [run.id for run in kept if run.live]
        # First, because on a full disk the server needs room to record a deletion.
        freed = collect_garbage(home, bases, live)
        freed += KeptResults(home).trim(client.settings.reuse_megabytes, older_than=cutoff)
    if old:
        (home / server_files.FOLDER / server_files.RESERVE).unlink(missing_ok=True)
    if removed := client.store.remove(old):
        forget(home, old - {run.run_id for run in client.runs()})
    stored = f", and {client.store.compact() / 1e6:.1f} MB of the store" if removed else ""
    out(f"Deleted {words.count(removed, 'run')}, and freed {freed / 1e6:.1f} MB of workspaces{stored}.")


@command()
def repair() -> None:
    """Recover your stored runs when the log of the engine's own Redis server is damaged.

    The log is cut off where the damage begins. A copy of the damaged log is kept.
    """
    from engine.store import repair

    out(repair.repair(engine.Client().settings))


@command()
def dashboard(
    port: Annotated[
        int | None,
        typer.Option(
            min=0,
            max=65535,
            metavar="PORT",
            help="The port to listen on. The default is 9181, or a free port if that is taken.",
        ),
    ] = None,
) -> None:
    """Serve web pages on which you can read and steer your runs, until you press Ctrl-C."""
    from engine.web.server import Dashboard

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    served = Dashboard(engine.Client(), port)
    out(served.address)
    say("Whoever has this address can read and steer your runs. Ctrl-C stops only the dashboard.")
    served.serve()
