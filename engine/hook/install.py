"""Adding our hooks to an agent's settings in a project, and taking them out again."""

import json
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from engine.errors import InputError
from engine.files.rewrite import save_like
from engine.files.text import read_text
from engine.hook.hosts import HOSTS
from engine.hook.json_edits import with_value, without_comments
from engine.hook.judge import own_path

HookName = Literal["plan gate", "review hook"]
HOOKS: tuple[HookName, ...] = ("review hook", "plan gate")

SKILL = "probe-first/SKILL.md"
"""Tells the agent how to get through the plan gate."""

LONGEST_REVIEW_SECONDS = 2 * 3600
"""The review hook gives up after this time. The host is told to wait a little longer."""

_QUICK_HOOK_SECONDS = 30
# The review hook also looks after tools of MCP servers, which may write, and after a move to a worktree.
_OTHER_WATCHED_TOOLS = ("mcp_.*", "EnterWorktree")

Group = dict[str, Any]
"""An entry in the list of one event: its `hooks`, and perhaps a `matcher` for the names of tools."""


class _FileChange(NamedTuple):
    """An empty text stands for a file that does not exist."""

    path: Path
    before: str
    after: str


def hosts_in(project: Path) -> list[str]:
    """The hosts that have a folder of settings in the project."""
    return [name for name, host in HOSTS.items() if (project / host.settings).parent.is_dir()]


def hooks_in(project: Path, host: str) -> list[HookName]:
    """Returns the hooks of ours that are installed for this host in the project."""
    text = without_comments(_read(project / HOSTS[host].settings))
    return [hook for hook in HOOKS if _command_pattern(hook, host).search(text)]


def install(
    project: Path, hosts: Sequence[str], hook: HookName = "plan gate", options: Sequence[str] = ()
) -> list[str]:
    """Returns a line for each file that it changed. `options` are added to the review hook's command."""
    return _save(project, _changes(project, hosts, [hook], options, removing=False))


def uninstall(project: Path, hosts: Sequence[str], hooks: Sequence[HookName] = HOOKS) -> list[str]:
    """Returns a line for each file that it changed."""
    return _save(project, _changes(project, hosts, hooks, (), removing=True))


def _changes(
    project: Path, hosts: Sequence[str], hooks: Sequence[HookName], options: Sequence[str], *, removing: bool
) -> Iterator[_FileChange]:
    for host in dict.fromkeys(hosts):
        path = project / HOSTS[host].settings
        before = after = _read(path)
        for hook in hooks:
            groups = _gate_groups(host) if hook == "plan gate" else _review_groups(host, options)
            for event, group in groups.items():
                ours = _command_pattern(hook, host)
                after = _with_group(path, after, event, ours, None if removing else group)
        yield _FileChange(path, before, after)
        if "plan gate" in hooks:
            yield from _skill_change(project / HOSTS[host].skills / SKILL, removing=removing)


def _gate_groups(name: str) -> dict[str, Group]:
    host = HOSTS[name]
    # If `engine` is missing or broken, `exit 2` still makes the host deny the call.
    hook = _hook(name, f"{_program()} hook {name} || exit 2", _QUICK_HOOK_SECONDS) | host.fail_closed
    return {host.before_tool: {"matcher": _matcher(host.writing_tools), "hooks": [hook]}}


def _review_groups(name: str, options: Sequence[str]) -> dict[str, Group]:
    host = HOSTS[name]
    # If `engine` is missing or broken, `exit 1` makes the host warn the user and go on. Other exit codes
    # would send the agent back for ever: 2 does so in every host, and 127 in Gemini CLI.
    command = f"{_program()} {shlex.join(['hook', 'review', name, *options])} || exit 1"
    quick = _hook(name, command, _QUICK_HOOK_SECONDS)
    after_tool = {"matcher": _matcher([*host.writing_tools, *_OTHER_WATCHED_TOOLS]), "hooks": [quick]}
    return {
        host.on_prompt: {"hooks": [quick]},
        **dict.fromkeys(host.after_tool, after_tool),
        host.on_stop: {"hooks": [_hook(name, command, LONGEST_REVIEW_SECONDS + 300)]},
    }


def _hook(host: str, command: str, seconds: int) -> dict[str, Any]:
    return {"type": "command", "command": command, "timeout": seconds * HOSTS[host].timeout_units_per_second}


def _matcher(tools: Sequence[str]) -> str:
    return f"^({'|'.join(tools)})$"


def _command_pattern(hook: HookName, host: str) -> re.Pattern[str]:
    """Finds the hook's command, wherever its `engine` is installed."""
    return re.compile(rf"(?<![\w.-])engine'? hook {'review ' if hook == 'review hook' else ''}{host}\b")


def _program() -> str:
    """Plain `engine` if PATH leads to this installation, so that a team can share the settings."""
    found = shutil.which("engine")
    is_on_path = found and Path(found).resolve() == Path(own_path()).resolve()
    return "engine" if is_on_path else shlex.quote(own_path())


def _skill_change(path: Path, *, removing: bool) -> Iterator[_FileChange]:
    """A skill that the user has reworded is left alone."""
    ours = Path(__file__).with_name("skill.md").read_text(encoding="utf-8")
    text = _read(path)
    if not text or re.sub(r"`[^`\n]*engine'? ", "`engine ", text) == ours:
        yield _FileChange(path, text, "" if removing else ours.replace("`engine ", f"`{_program()} "))


def _with_group(path: Path, text: str, event: str, ours: re.Pattern[str], wanted: Group | None) -> str:
    """The settings' text, with `wanted` in place of whichever of the event's hooks match `ours`."""
    settings = _parse(path, text, event)
    was_empty = not settings
    groups = settings.setdefault("hooks", {}).setdefault(event, [])
    present = [hook for group in groups for hook in group["hooks"] if ours.search(str(hook.get("command")))]
    if (wanted in groups and len(present) == 1) if wanted else not present:
        return text
    for group in [group for group in groups if any(hook in present for hook in group["hooks"])]:
        group["hooks"] = [hook for hook in group["hooks"] if hook not in present]
        if not group["hooks"]:
            groups.remove(group)
    if wanted:
        groups.append(wanted)
    if not groups:
        del settings["hooks"][event]
    if not settings["hooks"]:
        del settings["hooks"]
    if not settings and without_comments(text) == text:
        return ""
    return json.dumps(settings, indent=2) + "\n" if was_empty else with_value(text, settings)


def _parse(path: Path, text: str, event: str) -> dict[str, Any]:
    def without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(dict(pairs)) < len(pairs):
            raise InputError(f"{path}: a key is given twice. Remove one of them first. Nothing was changed.")
        return dict(pairs)

    plain = without_comments(text)
    try:
        settings = json.loads(plain if plain.strip() else "{}", object_pairs_hook=without_repeated_keys)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}:{error.lineno}: this is not JSON: {error.msg}. Nothing was changed."
        ) from None
    with suppress(AttributeError, KeyError, TypeError):
        groups = settings.get("hooks", {}).get(event, [])
        lists = [groups, *(group["hooks"] for group in groups)]
        if all(isinstance(each, list) and all(isinstance(item, dict) for item in each) for each in lists):
            return dict(settings)
    raise InputError(f'{path}: expected {{"hooks": {{"{event}": [{{"hooks": […]}}]}}}}. Nothing was changed.')


def _read(path: Path) -> str:
    return read_text(path) if path.exists() else ""


def _save(project: Path, changes: Iterator[_FileChange]) -> list[str]:
    """Nothing is written until every file has been read."""
    done = []
    for path, before, after in list(changes):
        if after == before:
            continue
        if after or path.is_symlink():
            save_like(path, after or "{}\n")
        else:
            _delete_with_empty_folders(path, project)
        done.append(f"{'Changed' if before and after else 'Wrote' if after else 'Removed'} {path}")
    return done


def _delete_with_empty_folders(path: Path, project: Path) -> None:
    path.unlink()
    with suppress(OSError):
        for folder in path.relative_to(project).parents[:-1]:
            (project / folder).rmdir()
