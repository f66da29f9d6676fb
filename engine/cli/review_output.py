"""What `engine review` does with a finished review: print it, write its files, and mend it."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from engine.cli.options import texts
from engine.cli.output import say, write
from engine.errors import InputError, NothingToReview

if TYPE_CHECKING:
    from engine.api import Client
    from engine.present.run_info import RunInfo

Format = Literal["text", "json", "markdown", "sarif", "github", "gitlab"]
_BY_SUFFIX: dict[str, Format] = {".json": "json", ".md": "markdown", ".sarif": "sarif"}

FormatOption = Annotated[
    Format,
    typer.Option(
        "--format",
        metavar="FORMAT",
        help="Print the review as text, json, markdown, sarif, github or gitlab.",
    ),
]
OutputOption = Annotated[
    list[Path] | None, texts("FILE", "Also write the review to this .md, .sarif or .json file.")
]
FailOnOption = Annotated[
    Literal["untested"] | None,
    typer.Option(help="Also exit 1 if no test runs a changed line, or none notices a mistake in it."),
]


def chosen_format(form: Format, *, as_json: bool) -> Format:
    if as_json and form not in ("text", "json"):
        raise InputError(f"--json and --format {form} both say what to print. Leave one of them out.")
    return "json" if as_json else form


def check_files(paths: Sequence[Path]) -> None:
    """Checks the output files before the review, so that it does not run only to be lost."""
    for path in paths:
        if path.suffix.lower() not in _BY_SUFFIX:
            raise InputError(f"--output {path}: the name must end in one of {', '.join(_BY_SUFFIX)}.")
        if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise InputError(f"--output cannot write {path}.")


@contextmanager
def passing_if_empty(form: Format, paths: Sequence[Path]) -> Iterator[None]:
    """No run is started for an empty change, so only the reports that a CI job waits for are written."""
    try:
        yield
    except NothingToReview as nothing:
        from engine.present import markdown

        say(str(nothing))
        if form == "gitlab":
            print("[]")
        for path in paths:
            if _BY_SUFFIX[path.suffix.lower()] == "markdown":
                path.write_text(f"{markdown.text(str(nothing))}\n", encoding="utf-8")
        raise typer.Exit(0) from None


def deliver(
    info: "RunInfo", form: Format, paths: Sequence[Path], fail_on: Literal["untested"] | None
) -> "RunInfo":
    """Returns the review as it was shown. `fail_on` also holds for one that was started without it."""
    from engine.cli.summary import summary
    from engine.present.run_info import RunInfo

    if fail_on:
        run = info.run.but(options=info.run.options.but(fail_on=fail_on))
        info = RunInfo(info.client, run, info.entries)
    for path in paths:
        path.write_text(_render(info, _BY_SUFFIX[path.suffix.lower()]), encoding="utf-8")
    if form == "text":
        write(summary(info))
    else:
        sys.stdout.buffer.write(_render(info, form).encode())  # A file is UTF-8, whatever the locale.
        sys.stdout.flush()
    return info


def mend(client: "Client", info: "RunInfo", model: str | None, replay: Path | None) -> None:
    from engine.cli import follow
    from engine.review.fixing import can_be_mended

    if can_be_mended(info.run):
        follow.follow_on_stderr(client, client.fix(info.run.id, model=model, replay=replay))
    else:
        say("The review has no open finding, so no run was started to mend it.")


def _render(info: "RunInfo", form: Format) -> str:
    from engine.present import annotations, markdown, sarif
    from engine.view import RunView

    assert info.review
    match form:
        case "json":
            return RunView.of(info.run).model_dump_json(ensure_ascii=True) + "\n"
        case "sarif":
            return sarif.sarif(info, info.review)
        case "github":
            return annotations.github(info, info.review)
        case "gitlab":
            return annotations.gitlab(info, info.review)
        case _:
            return markdown.report(info)
