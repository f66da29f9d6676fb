# ruff: noqa: PTH100, PTH111, PTH112, PTH118, PTH119, PTH120
"""The pre-write hook: one tool call on standard input, and exit 2 with a reason unless a pass allows it."""

import json
import os
import re
import sys

from engine.hook import passes
from engine.hook.hosts import HOSTS, Host
from engine.hook.passes import ancestors, is_within
from engine.hook.programs import delivered, only_reads, patched, plainly_written, removed
from engine.hook.shell import Command, split

CARDS = ".probe"
"""The folder in which an agent may always write a card."""

_CARD_NAME = r"\w[\w.-]*\.(md|ya?ml)"
_GUARDED_PATH = r"/\.(claude|codex|gemini|agents)(/(?!worktrees/)|$)|/\.git(/|$)"
_GUARDED_WORDS = (
    r"\.(claude|codex|gemini)(?![\w-]|/worktrees/)|\.probe-engine|ENGINE_HOME"
    r"|\bengine['\"]? +(hook +install|probe\b.*--(replay|model|sandbox))"
)
# The others would let the agent choose its own critic, or run a card's commands with no sandbox.
_PROBE_OPTIONS = ("--write", "--json", "--format", "--require", "--help")


class Denied(Exception):
    """The message is for the agent, and says how to go on."""


def main(host: str) -> int:
    """The exit code. Hosts let the call through on any but 2, so that is also what a fault must give."""
    try:
        judge(HOSTS[host], json.loads(sys.stdin.buffer.read()))
    except Denied as denial:
        reason = str(denial)
    except BaseException as error:
        reason = f"the hook could not judge it ({type(error).__name__}: {error}). Tell the user."
    else:
        return 0
    reason = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in reason)
    print(f"Probe Engine denied this call: {reason}", file=sys.stderr)
    return 2


def judge(host: Host, call: object) -> None:
    """Raises `Denied`, or returns to leave the call to the host's own permissions."""
    tool = _text(call, "tool_name")
    if tool not in host.tools:
        return
    assert isinstance(call, dict)
    cwd, given = os.path.realpath(_text(call, "cwd") if "cwd" in call else "."), call.get("tool_input")
    if tool in host.shells:
        assert isinstance(given, dict), "there is no tool_input"
        folder = os.path.join(cwd, given.get("dir_path") or given.get("workdir") or "")
        if tool == "PowerShell":
            from engine.hook import powershell

            _judge_shell(host, powershell.split(_text(given, "command")), cwd, folder)
        elif tool != "Monitor" or "command" in given or "ws" not in given:  # A WebSocket is only listened to.
            _judge_shell(host, split(_text(given, "command")), cwd, folder)
        return
    paths = patched(_text(given, "command")) if tool == host.patch else [_text(given, host.edits[tool])]
    if not paths:
        raise Denied("the patch names no file.")
    for path in paths:
        _judge_write(host, path, cwd, cwd)


def own_path() -> str:
    """This installation's `engine`."""
    called = os.path.abspath(sys.argv[0])
    return called if called.endswith("/engine") else os.path.join(os.path.dirname(sys.executable), "engine")


def _probe_line(card: str) -> str:
    """With the whole path, since an agent's login shell may have another PATH than its hooks."""
    from shlex import join

    return f"`{join([own_path(), 'probe', card])}`"


def _text(mapping: object, key: str) -> str:
    value = mapping.get(key) if isinstance(mapping, dict) else None
    if not isinstance(value, str) or not value:
        raise ValueError(f"there is no {key}")
    return value


def _judge_write(host: Host, typed: str, cwd: str, folder: str) -> None:
    # Hosts differ in whether they trim a name, expand its ~, or fold its .. before they follow links.
    spelled = {os.path.join(folder, name) for name in (typed, os.path.expanduser(typed.strip()))}
    for path in {os.path.realpath(way) for name in spelled for way in (name, os.path.normpath(name))}:
        _judge_file(host, path, cwd)


def _judge_file(host: Host, path: str, cwd: str) -> None:
    if host.notes and re.fullmatch(
        host.notes, os.path.relpath(path, os.path.realpath(os.path.expanduser("~")))
    ):
        return
    held = passes.covering(os.path.dirname(path)) or passes.covering(cwd)
    if _is_guarded(path, cwd):
        raise Denied(
            f"{path} is part of the gate, or of the agent's or git's settings. Leave it to the user."
        )
    if _is_card(path, cwd) or (held and held.is_plan(path)):
        return
    held = _valid(held)
    if not is_within(path, held.root):
        raise Denied(f"{path} is outside the project that the pass is for, {held.root}.")
    if reason := held.refusal(os.path.relpath(path, held.root)):
        card = os.path.relpath(held.card, cwd)
        raise Denied(f"{reason}. If the task needs it, change {card} and run {_probe_line(card)}.")


def _is_guarded(path: str, cwd: str) -> bool:
    """In any case of letters, since some file systems ignore it."""
    if re.search(_GUARDED_PATH, path.lower()):
        return True
    places = [passes.engine_home(), *([sys.prefix] if sys.prefix != sys.base_prefix else [])]
    # Settings may be links to files with other names.
    project = project_around(cwd) or cwd
    places += [os.path.join(project, host.settings) for host in HOSTS.values()]
    return any(is_within(path.lower(), os.path.realpath(place).lower()) for place in places)


def _is_card(path: str, cwd: str) -> bool:
    folder, name = os.path.split(path)
    if os.path.basename(folder) == CARDS and re.fullmatch(_CARD_NAME, name):
        folder = os.path.dirname(folder)
    elif name.lower() != "plan.md":
        return False
    return folder == cwd or (is_within(cwd, folder) and folder == project_around(cwd))


def project_around(folder: str) -> str | None:
    """The nearest folder that is a git repository's top, or that holds cards."""
    marked = (f for f in ancestors(folder) if any(os.path.lexists(f"{f}/{mark}") for mark in (".git", CARDS)))
    return next(marked, None)


def _valid(held: passes.Pass | None, lead: str = "") -> passes.Pass:
    if held is None:
        raise Denied(
            f"{lead}no plan has passed a probe here. Write yours to {CARDS}/plan.md, below YAML front matter "
            "with `goal`, `requirements` (the user's own words) and `write_scope` (the files that you will "
            f"write). Then run {_probe_line(f'{CARDS}/plan.md')}."
        )
    if reason := held.why_void():
        raise Denied(f"{lead}{reason}. Bring the plan up to date, and run {_probe_line(held.card)}.")
    return held


def _judge_shell(host: Host, commands: list[Command], cwd: str, folder: str) -> None:
    if unseen := [command for command in commands if not _is_plain(command)]:
        # A patch or a note may well mention these. A program's own words and input may not.
        for text in (" ".join((*command.words, command.document)) for command in unseen):
            if re.search(_GUARDED_WORDS, text) or passes.engine_home() in text:
                raise Denied(
                    "the command could change the gate, its passes, or how a probe is graded. Leave that "
                    "to the user."
                )
        name = next((each.called or each.words[0] for each in unseen if each.words), "the command")
        _valid(passes.covering(cwd), f"`{name}` is not plainly read-only as it is written here, and ")

    # Only in a chain of && is a `cd` sure to have happened.
    chained = all(command.after in ("", "&&") for command in commands)
    folders = [folder]
    for command in commands:
        if command.words[:1] == ["cd"]:
            target = os.path.expanduser(command.words[-1] if command.words[1:] else "~")
            reached = [os.path.normpath(os.path.join(each, target)) for each in folders]
        else:
            reached = []
        for each in folders:
            _judge_writes_of(host, command, cwd, each)
        if reached:
            folders = reached if chained else list(dict.fromkeys((*folders, *reached)))[-16:]


def _judge_writes_of(host: Host, command: Command, cwd: str, folder: str) -> None:
    """With a pass, scratch files outside the project and names that the shell computes are let be."""
    held = passes.covering(cwd) if command.outputs or plainly_written(command) else None
    inside = [
        name
        for name in delivered(command)
        if os.path.isdir(os.path.join(folder, os.path.expanduser(os.path.dirname(name))))
    ]
    for typed in (*command.outputs, *plainly_written(command), *inside):
        path = os.path.realpath(os.path.join(folder, os.path.expanduser(typed)))
        if held and not held.why_void() and not _is_guarded(path, cwd):
            computed = re.search(r"[$`*?{]", typed)
            absent = command.words[:1] == ["rm"] and not os.path.lexists(path)
            if typed in removed(command) and os.path.isdir(path) and is_within(path, held.root):
                for file in held.kept_in(path):
                    _judge_write(host, file, cwd, folder)
            if computed or absent or os.path.isdir(path) or not is_within(path, held.root):
                continue
        _judge_write(host, typed, cwd, folder)


def _is_plain(command: Command) -> bool:
    """Whether all that the command writes can be read off it."""
    if not command.literal or not command.words:
        return False
    name, *arguments = command.words
    if name == "apply_patch":
        return bool(plainly_written(command))
    if name == "mkdir":
        return arguments in ([CARDS], ["-p", CARDS])
    if name in ("engine", own_path()):
        options = {word.partition("=")[0] for word in arguments if word.startswith("-")}
        if arguments[:1] == ["probe"]:
            # With both, any document would do for a card, and be written to.
            return options.issubset(_PROBE_OPTIONS) and not {"--write", "--require"} <= options
        return arguments[:1] in (["check"], ["--help"], ["--version"])
    return only_reads(command.words)
