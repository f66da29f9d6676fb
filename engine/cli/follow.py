"""Following runs to their end."""

import math
import os
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

import typer

from engine.api import Client
from engine.cli.output import MARGIN, is_terminal, out, say, write
from engine.cli.progress import Progress
from engine.cli.summary import summary
from engine.core.run import Run
from engine.present import choices, story
from engine.present.run_info import RunInfo
from engine.present.text import BLANK, Row
from engine.review import outcome
from engine.store.log import LogEntry

EXIT_CODES = {"done": 0, "queued": 0, "running": 0, "blocked": 3, "failed": 1, "cancelled": 1}

AT_ONCE = 12
"""How many runs are followed together. Workers take the oldest first, and so does this."""

_ROUND_SECONDS = 0.5
_VERDICTS = {"y": True, "yes": True, "ok": True, "n": False, "no": False}
"""The answers that approve or decline a plan. Any other answer is taken as a correction."""


def follow_to_end(
    client: Client, run_ids: Sequence[str], *, detach: bool, as_json: bool, after: int = 0
) -> None:
    """Show progress after event number `after`, print how each run ended, and exit with the worst code."""
    if detach:
        _leave(client, run_ids, as_json=as_json)
        raise typer.Exit(0)
    with _leaving_on_interrupt(run_ids):
        codes = {
            exit_code(_conclude(client, each, as_json=as_json)) for each in _follow(client, run_ids, after)
        }
    raise typer.Exit(1 if 1 in codes else max(codes))


def tell_choices(client: Client, run_ids: Sequence[str]) -> None:
    """Say once what the runs were given that the user did not type."""
    for rows in dict.fromkeys(tuple(choices.rows(client.load(run_id))) for run_id in run_ids):
        write(rows, sys.stderr)


def follow_quietly(client: Client, run_id: str) -> RunInfo:
    """Follow a run until it stops, and show only how it began and how its tests are getting on."""
    with _leaving_on_interrupt([run_id]):
        return _follow(client, [run_id], 0, until=1)[0]


def follow_on_stderr(client: Client, run_id: str) -> None:
    """Follow a run on standard error alone, since standard output holds another's result."""
    with _leaving_on_interrupt([run_id]):
        [info] = _follow(client, [run_id], 0)
    write([BLANK, *summary(info, history=False)], sys.stderr)


def exit_code(run: Run) -> int:
    """For a review, the code comes from its verdict, so that 1 means a problem in the change."""
    if not run.live and (review := outcome.review_of(run)):
        return outcome.EXIT_CODES[review.verdict]
    return EXIT_CODES[run.status]


@contextmanager
def _leaving_on_interrupt(run_ids: Sequence[str]) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        name, subject = (run_ids[0], "The run goes on") if len(run_ids) == 1 else ("RUN", "The runs go on")
        listed = f": {', '.join(run_ids)}" * (len(run_ids) > 1)
        say(f"\n{subject}{listed}. `engine resume {name}` follows it, `engine cancel {name}` ends it.")
        raise typer.Exit(130) from None


def print_json(run: Run) -> None:
    from engine.view import RunView

    print(RunView.of(run).model_dump_json(ensure_ascii=True), flush=True)


def _leave(client: Client, run_ids: Sequence[str], *, as_json: bool) -> None:
    for run_id in run_ids:
        if as_json:
            print_json(client.load(run_id))
        else:
            out(run_id)
    if client.settings.redis_url and (reason := RunInfo.of(client, run_ids[0]).no_worker_message):
        say(reason)


def _follow(client: Client, run_ids: Sequence[str], after: int, until: float = math.inf) -> list[RunInfo]:
    """Prints the events that are numbered above `after`, and up to `until`."""
    infos: dict[str, RunInfo] = {}
    several, told_of_waiting = len(run_ids) > 1, False
    margin = MARGIN + several * (max(map(len, run_ids)) + 2)
    with ExitStack() as views:
        followed = run_ids[:AT_ONCE]
        progress = {name: views.enter_context(closing(Progress(client, name))) for name in followed}
        if has_live_line := is_terminal(sys.stderr):
            from engine.cli.terminal import console, live_view

            live = live_view(
                console(sys.stderr),
                lambda: [d for d in [*infos.values()] if d.run.live],
                lambda run_id: progress[run_id].step if run_id in progress else "",
            )
            views.enter_context(live)
        for entry, run in _interleave(client, run_ids):
            entries = infos[run.id].entries if run.id in infos else []
            entries += [entry] if entry else []
            info = infos[run.id] = RunInfo(client, run, entries)
            rows = list(story.progress(entry.event)) if entry and after < entry.seq <= until else []
            if entry and entry.seq > until and not run.options.no_model:
                rows += story.problems(entry.event)  # The model may take minutes, and these are known now.
            if run.id in progress:
                rows += progress[run.id].news(has_live_line=has_live_line, has_moved_on=bool(entry))
            if not (entry or told_of_waiting) and client.settings.redis_url and info.no_worker_message:
                rows, told_of_waiting = [Row("waiting", info.no_worker_message, "warn")], True
            if several:
                rows = [row._replace(label=f"{run.id}  {row.label}") for row in rows]
            write(rows, sys.stderr, margin=margin)
    return [infos[run_id] for run_id in run_ids]


def _interleave(client: Client, run_ids: Sequence[str]) -> Iterator[tuple[LogEntry | None, Run]]:
    """Introduce the runs. Then listen to each until it falls quiet, and turn to the next."""
    tick = _ROUND_SECONDS / min(len(run_ids), AT_ONCE)
    waiting = deque(client.follow(run_id, tick) for run_id in run_ids)
    followed: deque[Iterator[tuple[LogEntry | None, Run]]] = deque()
    while waiting or followed:
        news = waiting.popleft() if waiting and len(followed) < AT_ONCE else followed.popleft()
        for entry, run in news:
            yield entry, run
            if entry is None or entry.seq == 1:
                followed.append(news)
                break


def _conclude(client: Client, info: RunInfo, *, as_json: bool) -> Run:
    """Say how the run ended. While it ends in a question and someone is there to answer, it goes on."""
    if as_json:
        print_json(info.run)
        return info.run
    while True:
        run = info.run
        write([BLANK], sys.stderr)
        write(summary(info, history=False, changes=is_terminal(sys.stdout)))
        if run.awaits_approval:
            answer = _ask(
                run.id, "Go on with this plan?", "Type yes or a correction, or Enter to decide later: "
            )
        elif run.block and run.block.question:
            answer = _ask(run.id, run.block.question, "Your answer, or Enter to leave the run blocked: ")
        else:
            return run
        verdict = _VERDICTS.get((answer or "").lower().rstrip(".!")) if run.awaits_approval else None
        if not answer or verdict is False:
            return run
        if verdict:
            client.resume(run.id)
        else:
            client.answer(run.id, answer)
        [info] = _follow(client, [run.id], run.seq)


def _ask(run_id: str, question: str, prompt: str) -> str | None:
    streams = (sys.stdin, sys.stdout, sys.stderr)
    if not (all(stream and stream.isatty() for stream in streams) and _in_foreground()):
        return None
    write([BLANK, Row(None, question, ink="strong")])
    sys.stdin.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        return input(prompt).strip()
    except (EOFError, OSError):
        return None
    except KeyboardInterrupt:
        say(f'\nThe run stays blocked. `engine answer {run_id} "..."` lets it go on.')
        raise typer.Exit(130) from None


def _in_foreground() -> bool:
    """A job in the background would be stopped for reading the terminal."""
    try:
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:
        return True  # The terminal does not control this process, so it has no background either.
