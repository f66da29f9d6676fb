"""Adding the hook and the skill to a project, and taking them out again."""

import json
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from engine.errors import InputError
from engine.files.rewrite import save_like
from engine.files.text import read_text
from engine.hook.hosts import HOSTS
from engine.hook.judge import own_path

SKILL = "probe-first/SKILL.md"

_COMMENT = re.compile(r'"(?:\\.|[^"\\])*"|(//[^\n]*|/\*.*?\*/)', re.DOTALL)


def hosts_in(project: Path) -> list[str]:
    return [name for name, host in HOSTS.items() if (project / host.settings).parent.is_dir()]


def installed(project: Path) -> dict[str, list[str]]:
    """The hosts that have the hook, each with the tools that an earlier release did not put to it."""
    texts = {name: _read(project / host.settings) for name, host in HOSTS.items()}
    return {
        name: [tool for tool in HOSTS[name].tools if not re.search(rf"[(|]{tool}[|)]", text)]
        for name, text in texts.items()
        if re.search(rf"engine'? hook {name}\b", text)
    }


def install(project: Path, names: Sequence[str], *, remove: bool = False) -> list[str]:
    """Says what it did. Nothing is written unless every file could be read."""
    changes = [change for name in dict.fromkeys(names) for change in _changes(project, name, remove)]
    done = []
    for path, before, after in changes:
        if after == before:
            continue
        if after or path.is_symlink():
            save_like(path, after or "{}\n")
        else:
            _delete(path, project)
        done.append(f"{'Changed' if before and after else 'Wrote' if after else 'Removed'} {path}")
    return done


def _changes(project: Path, name: str, remove: bool) -> Iterator[tuple[Path, str, str]]:
    """Each file with its text before and after. A file that is not there has none."""
    settings, skill = project / HOSTS[name].settings, project / HOSTS[name].skills / SKILL
    text = _read(settings)
    yield settings, text, _edited(settings, text, name, remove)
    ours = Path(__file__).with_name("skill.md").read_text(encoding="utf-8")
    text = _read(skill)
    # A skill that the user has reworded is theirs.
    if not text or re.sub(r"`[^`\n]*engine'? ", "`engine ", text) == ours:
        yield skill, text, "" if remove else ours.replace("`engine ", f"`{_program()} ")


def _program() -> str:
    """The bare name if that finds this installation, so that the files can be shared."""
    found = shutil.which("engine")
    return (
        "engine" if found and Path(found).resolve() == Path(own_path()).resolve() else shlex.quote(own_path())
    )


def _read(path: Path) -> str:
    return read_text(path) if path.exists() else ""


def without_comments(text: str) -> str:
    """JSON, with everything else in its place."""
    return _COMMENT.sub(lambda found: re.sub(r"[^\n]", " ", found[0]) if found[1] else found[0], text)


def _edited(path: Path, text: str, name: str, remove: bool) -> str:
    host = HOSTS[name]
    bare = without_comments(text)
    before, settings = _parse(path, bare, host.event), _parse(path, bare, host.event)
    groups = settings.setdefault("hooks", {}).setdefault(host.event, [])
    # Should `engine` be missing or broken, `exit 2` keeps the host from taking that for consent.
    hook = {"type": "command", "command": f"{_program()} hook {name} || exit 2", **host.options}
    entry = {"matcher": f"^({'|'.join(host.tools)})$", "hooks": [hook]}
    ours = re.compile(rf"(^|/)engine'? hook {name}\b")
    present = [each for group in groups for each in group["hooks"] if ours.search(str(each.get("command")))]
    if (remove and not present) or (not remove and entry in groups and len(present) == 1):
        return text
    for group in [group for group in groups if any(each in present for each in group["hooks"])]:
        group["hooks"] = [each for each in group["hooks"] if each not in present]
        if not group["hooks"]:
            groups.remove(group)
    if not remove:
        groups.append(entry)
    elif not groups:
        del settings["hooks"][host.event]
        if not settings["hooks"]:
            del settings["hooks"]
    if not settings and bare == text:
        return ""
    return _respell(text, bare, before, settings) if before else json.dumps(settings, indent=2) + "\n"


def _parse(path: Path, text: str, event: str) -> dict[str, Any]:
    def once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(dict(pairs)) < len(pairs):
            raise InputError(f"{path}: a key is given twice. Mend that first. Nothing was changed.")
        return dict(pairs)

    try:
        settings = json.loads((text.strip() and text) or "{}", object_pairs_hook=once)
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


def _respell(text: str, bare: str, before: Any, after: Any) -> str:
    """The text with only the members that differ rewritten, so that its layout and comments stay."""
    step = re.search(r'^[ \t]+(?=")', bare, re.MULTILINE)
    start = len(bare) - len(bare.lstrip())
    for first, last, replacement in sorted(
        _edits(bare, start, before, after, step and step[0]), reverse=True
    ):
        text = text[:first] + replacement + text[last:]
    return text


def _edits(
    bare: str, start: int, before: Any, after: Any, step: str | None
) -> Iterator[tuple[int, int, str]]:
    """Where the value at `start` must change. One member is changed, added at the end, or taken out."""
    members = _members(bare, start)
    old, new = ([*each.items()] if isinstance(each, dict) else [*enumerate(each)] for each in (before, after))

    def spelled(value: Any, position: int) -> tuple[str, str]:
        line = bare[bare.rfind("\n", 0, position) + 1 :]
        margin = "\n" + line[: len(line) - len(line.lstrip(" \t"))]
        return json.dumps(value, indent=step, ensure_ascii=False).replace(
            "\n", margin
        ), margin if step else " "

    values = [value for _, value in old]
    gone = [at for at in range(len(old)) if values[:at] + values[at + 1 :] == [value for _, value in new]]
    differing = [at for at, (was, now) in enumerate(zip(old, new, strict=False)) if was != now]
    if old and new[:-1] == old:
        value, gap = spelled(new[-1][1], members[-1][0])
        key = f"{json.dumps(new[-1][0])}: " if isinstance(after, dict) else ""
        yield members[-1][2], members[-1][2], f",{gap}{key}{value}"
    elif gone and new:
        at = gone[-1]
        yield (members[at - 1][2], members[at][2], "") if at else (members[0][0], members[1][0], "")
    elif isinstance(after, dict) and len(differing) == 1 and before.keys() == after.keys():
        (at,) = differing
        yield from _edits(bare, members[at][1], old[at][1], new[at][1], step)
    else:
        yield start, json.JSONDecoder().raw_decode(bare, start)[1], spelled(after, start)[0]


def _members(bare: str, start: int) -> list[tuple[int, int, int]]:
    """Where each member of an object or array starts, where its value does, and where it ends."""

    def skip(position: int) -> int:
        return len(bare) - len(bare[position:].lstrip(" \t\n,:"))

    decode, members = json.JSONDecoder().raw_decode, []
    position = skip(start + 1)
    while bare[position] not in "]}":
        value = skip(decode(bare, position)[1]) if bare[start] == "{" else position
        members.append((position, value, decode(bare, value)[1]))
        position = skip(members[-1][2])
    return members


def _delete(path: Path, project: Path) -> None:
    path.unlink()
    with suppress(OSError):  # As far up as the folders are empty.
        for folder in path.relative_to(project).parents[:-1]:
            (project / folder).rmdir()
