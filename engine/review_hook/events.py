"""The review hook's answer to each of an agent's events: a prompt, a finished tool call, and a stop.

The host sends the event as JSON on standard input, and reads the answer from standard output. All three hosts
send the agent back on `decision: block`, and show a `systemMessage` to the user.
"""

import json
import re
import signal
import sys
import time
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from pathlib import Path
from typing import Any

from engine.errors import EngineError
from engine.files.text import read_text
from engine.hook.hosts import HOSTS, Host, is_model_call
from engine.hook.passes import engine_home
from engine.hook.programs import files_in_patch, only_reads
from engine.hook.shell import split
from engine.present.text import plain
from engine.review_hook import messages
from engine.review_hook.messages import MOST_SEND_BACKS, Findings
from engine.review_hook.options import ReviewOptions
from engine.review_hook.own_work import branches_left_behind, sides_of
from engine.review_hook.sessions import Session
from engine.review_hook.trees import Moment, Trees
from engine.review_hook.turns import Records, Turn, forget_unused_checkouts

HookEvent = dict[str, Any]
HookAnswer = dict[str, str]

_REVIEW_SETTINGS = ("engine.yaml", ".engine-dismissed")
# Claude Code reports the end of a background task as if it were a prompt.
_TASK_NOTIFICATION = "<task-notification>"


def main(host: str, arguments: Sequence[str]) -> None:
    """Whatever goes wrong, the agent goes on and the user is told."""
    if is_model_call():
        return
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)  # A running review must be cancelled.
    try:
        with redirect_stdout(sys.stderr):
            event = json.loads(sys.stdin.buffer.read())
            answer = _answer(host, event, ReviewOptions.from_arguments(arguments))
    except (Exception, KeyboardInterrupt) as error:
        answer = _tell_user(messages.not_reviewed(error))
    finally:
        signal.signal(signal.SIGTERM, usual)
    if answer:
        print(json.dumps(answer))


def _answer(host_name: str, event: HookEvent, options: ReviewOptions) -> HookAnswer:
    host, name = HOSTS[host_name], event["hook_event_name"]
    session = Session(host_name, event["session_id"], Path(event.get("cwd") or "."))
    if name == host.on_prompt:
        _on_prompt(session, event.get("prompt") or "", options)
    elif name in host.after_tool:
        with suppress(EngineError):  # If it lasts, the user is told once, when the agent stops.
            _after_tool(session, host, event)
    elif name == host.on_stop and not _waits_for_subagents(event):
        return _on_stop(session, options)
    return {}


def _on_prompt(session: Session, prompt: str, options: ReviewOptions) -> None:
    """A prompt that arrives before the agent has stopped adds to its turn, and does not start a new one.

    Otherwise the user would excuse a broken test by interrupting the agent, or by adding a remark.
    """
    project, records = session.project()
    with records.locked():
        turn = records.turn_of(session.name)
        sent_by_hook = bool(turn and not turn.finished and messages.SEND_BACK_OPENING in prompt)
        from_user = not (sent_by_hook or prompt.lstrip().startswith(_TASK_NOTIFICATION))
        if turn is None or (turn.finished and from_user):
            records.forget(session.name)
            records.clear_old_trees()
            turn = records.begin(session.name, project)
        else:
            records.disown_changes(turn)
        if from_user:
            turn.times_sent_back, turn.dismissals = 0, _dismissed_ids()
            if options.with_model and prompt.strip():
                turn.prompts.append(prompt)
        turn.last_event = time.time()
        records.save(turn)
    session.leave_other_checkouts(records)
    forget_unused_checkouts()


def _after_tool(session: Session, host: Host, event: HookEvent) -> None:
    """Notes whose work the newest changes are, so that no agent is sent back for another's."""
    if not (records := session.records()):
        return
    if "agent_id" not in event:  # A subagent may have a worktree of its own, but the turn is its parent's.
        records = session.followed_from(records)
    if _only_read(host, event):
        return
    with records.locked():
        if turn := records.turn_of(session.name):
            _, changed = records.claim_changes(turn, _files_named(host, event, session.folder))
            turn.finished, turn.reviewed_tree = False, None
            records.save(turn)
            records.tell_others(turn, changed)


def _on_stop(session: Session, options: ReviewOptions) -> HookAnswer:
    if not (records := session.records()):
        return _tell_user(messages.NO_PROMPT_SEEN)
    with records.locked():
        turn = records.turn_of(session.name)
        assert turn
        now, _ = records.claim_changes(turn)
        if (already_reviewed := turn.reviewed_tree == now.tree) and turn.finished:
            return {}
        turn.finished = False
        records.save(turn)
    # Other agents go on while the review runs, so the lock is not held.
    findings = turn.findings if already_reviewed else _review(records.trees, turn, now, options)
    turn = _conclude(records, turn, now, findings)
    if not turn.finished:
        return {"decision": "block", "reason": messages.send_back(findings.problems, turn.times_sent_back)}
    notes = [*findings.notes, *map(messages.worktree_left_behind, session.leave_other_checkouts(records))]
    if findings.problems:
        return _tell_user(messages.still_wrong(findings.problems), *notes)
    return _tell_user(*notes)


def _review(trees: Trees, turn: Turn, now: Moment, options: ReviewOptions) -> Findings:
    notes: list[str] = []
    try:
        notes += map(messages.branch_left_behind, branches_left_behind(trees, turn.start, now))
        sides = sides_of(trees, turn.start, now, turn.edited_only_by_others)
        changed = trees.differences(*sides)
        if not any((trees.top / path).is_relative_to(turn.project) for path in changed):
            return Findings(notes=notes)
        notes += [messages.settings_changed(path) for path in changed if Path(path).name in _REVIEW_SETTINGS]

        from engine.review_hook.reviewing import review

        findings = review(trees, sides, turn, options)
    except Exception as error:
        findings = Findings(notes=[messages.not_reviewed(error)])
    return findings._replace(notes=[*findings.notes, *notes])


def _conclude(records: Records, turn: Turn, now: Moment, findings: Findings) -> Turn:
    """Ends the turn, unless there is a problem for which the agent may still be sent back."""
    with records.locked():
        turn = records.turn_of(turn.session) or turn
        turn.reviewed_tree, turn.findings = now.tree, findings
        if findings.problems and turn.times_sent_back < MOST_SEND_BACKS:
            turn.times_sent_back += 1
        else:
            turn.finished = True
        records.save(turn)
    return turn


def _only_read(host: Host, event: HookEvent) -> bool:
    """Whether the tool call was a shell command that cannot have changed a file."""
    if event.get("tool_name") not in host.shell_tools:
        return False
    commands = split(event["tool_input"].get("command", ""))
    return all(each.literal and not each.outputs and only_reads(each.words) for each in commands)


def _files_named(host: Host, event: HookEvent, folder: Path) -> list[Path]:
    """The files that an editing tool has written. Other tools do not say which files they write."""
    tool, arguments = event.get("tool_name"), event.get("tool_input", {})
    if tool in host.edit_tools:
        names = [arguments.get(host.edit_tools[tool])]
    else:
        names = files_in_patch(arguments.get("command", "")) if tool == host.patch_tool else []
    return [(folder / name).resolve() for name in names if name]


def _waits_for_subagents(event: HookEvent) -> bool:
    """Claude Code also stops to wait for them. Their work is half done then, and it will stop again."""
    tasks = event.get("background_tasks") or ()
    return any((task.get("type"), task.get("status")) == ("subagent", "running") for task in tasks)


def _dismissed_ids() -> list[str]:
    """The ids in the user's own lists of dismissals, where each line starts with one."""
    texts = (read_text(path) for path in Path(engine_home(), "dismissed").glob("*.txt"))
    return [name for text in texts for name in re.findall(r"(?m)^\s*([0-9a-f]+)\b", text)]


def _tell_user(*lines: str) -> HookAnswer:
    return {"systemMessage": plain("\n".join(lines))} if lines else {}
