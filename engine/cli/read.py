"""Commands that read runs."""

import json
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import engine
from engine.cli.options import Json, RunName, group
from engine.cli.output import is_terminal, is_unicode, out, say, write
from engine.errors import InputError
from engine.present.text import STATUS_TONES, Row, Tone, one_line

if TYPE_CHECKING:
    from engine.present.run_info import RunInfo

_PATCH_TONES: dict[str, Tone] = {"+": "good", "-": "bad", "@": "busy", " ": "plain", "d": "strong"}
_VERDICT_TONES: dict[str | None, Tone] = {"problems": "bad", "inconclusive": "warn"}
_NOT_WRITTEN = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".pptx", ".xlsx", ".epub")

commands, command = group("Read runs and reviews")


@command("list")
def list_runs(as_json: Json = False) -> None:
    """List the runs, newest first."""
    from engine.present import words
    from engine.present.listing import listing

    runs = listing(engine.Client())
    if as_json:
        facts = (
            run._asdict() | {"scripted": scripted, "problems": problems, "verdict": verdict}
            for run, scripted, problems, verdict in runs
        )
        print(json.dumps(list(facts)))
        return
    if not runs:
        say("There are no runs yet. Start one with `engine review` or `engine run`.")
    rows = []
    for run, scripted, problems, verdict in runs:
        label = f"{run.run_id}  {run.status:9}"
        figures = f"{words.ago(run.submitted_at):>10}  {words.count(run.tokens, 'token'):>14}"
        found = f"({words.count(problems, 'problem')} found) " if problems else ""
        if verdict == "inconclusive":
            found = "(inconclusive) "
        text = f"{figures}  {found}{'(scripted) ' * scripted}{one_line(run.title)}"
        if is_terminal(sys.stdout) and len(text) > (
            room := shutil.get_terminal_size().columns - len(label) - 1
        ):
            text = text[: max(room, 40) - 3] + "..."
        tone = _VERDICT_TONES.get(verdict, STATUS_TONES[run.status])
        rows.append(Row(label, text, tone, verbatim=True))
    write(rows)


@command()
def show(run: RunName, as_json: Json = False) -> None:
    """Show where a run stands, and what to type next."""
    from engine.cli.follow import print_json
    from engine.cli.summary import summary

    if as_json:
        print_json(_run_info(run).run)
    else:
        write(summary(_run_info(run)))


@command()
def watch(run: RunName, as_json: Json = False) -> None:
    """Follow a run's progress until it ends or needs you."""
    from engine.cli.follow import follow_to_end

    client = engine.Client()
    follow_to_end(client, [client.store.resolve(run)], detach=False, as_json=as_json)


@command()
def log(
    run: RunName,
    event: Annotated[
        int | None, typer.Argument(help="Show only the event with this number, in full.")
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Show every prompt, reply and output.")] = False,
) -> None:
    """List everything that happened in a run, including each model call and command."""
    from engine.cli import history

    write(history.log(_run_info(run), event, full=full), margin=history.LOG_MARGIN)


@command()
def plans(
    run: RunName,
    version: Annotated[str | None, typer.Argument(help="Show only this version, such as v1.")] = None,
    other: Annotated[str | None, typer.Argument(help="Show what changed from VERSION to this one.")] = None,
) -> None:
    """Show the versions of a run's plan, what changed in each, and which finding caused that."""
    from engine.cli import history
    from engine.present.words import SCRIPTED

    info = _run_info(run)
    loaded = info.run
    if version and other:
        write(history.comparison(loaded, *(history.find_plan(loaded, name) for name in (version, other))))
    elif version:
        write(history.whole_plan(loaded, history.find_plan(loaded, version)))
    elif loaded.plans:
        write(history.plan_tree(loaded, unicode=is_unicode(sys.stdout)))
    else:
        say(f"Run {loaded.id} is {loaded.status}, and has no plan.")
    if info.scripted:
        say(SCRIPTED)


@command()
def diff(run: RunName) -> None:
    """Print a run's changes as a patch."""
    patch = engine.Client().diff(run)
    if not patch:
        say("The run has changed nothing.")
    elif sys.stdout.isatty():
        lines = patch.decode(errors="replace").replace("\r\n", "\n").removesuffix("\n").split("\n")
        write(Row(None, line, ink=_PATCH_TONES.get(line[:1], "quiet"), verbatim=True) for line in lines)
    else:
        sys.stdout.buffer.write(patch)


@command()
def report(
    run: RunName,
    html: Annotated[
        bool, typer.Option("--html", help="Make one self-contained web page instead of Markdown.")
    ] = False,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write the report to this file. A name that ends in .html implies --html.",
        ),
    ] = None,
) -> None:
    """Describe a run for a pull request, or print a research run's report."""
    if output and output.suffix.lower() in _NOT_WRITTEN:
        raise InputError(
            f"A report is Markdown or HTML, not {output.suffix}. Write {output.with_suffix('.html')}, "
            "which a browser prints to PDF and a word processor opens."
        )
    if html or (output and output.suffix.lower() in (".html", ".htm")):
        from engine.present.pages import report as render
    else:
        from engine.present.markdown import report as render

    text = render(_run_info(run))
    if output:
        try:
            output.write_text(text, encoding="utf-8")
        except OSError as error:
            raise InputError(f"Cannot write {output}: {error.strerror}.") from error
        say(f"Wrote {output}.")
    elif sys.stdout.isatty():
        out(text.rstrip("\n"))
    else:
        sys.stdout.buffer.write(text.encode())  # A file is UTF-8, whatever the locale.


def _run_info(run: str) -> "RunInfo":
    from engine.present.run_info import RunInfo

    return RunInfo.of(engine.Client(), run)
