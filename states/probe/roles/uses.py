"""Where the rest of a repository mentions what a change touches. A diff alone cannot show a missed caller."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from engine.core.code.dependencies import is_dependency_file
from engine.core.code.diffs import is_prose
from engine.core.code.scope import is_test
from engine.core.probe.subject import Subject
from engine.llm.context import estimate_tokens
from engine.syntax.places import changed_names
from engine.workspace import Workspace

_MOST_NAMES = 30
_SHOWN_USES = 8
_TOO_COMMON = 40
"""With more mentions than this, most are of something else that has the same name."""
_LONGEST_LINE = 300
"""A longer line is minified code or data."""


def uses_outside_the_diff(workspace: Workspace, subject: Subject, paths: Sequence[str], tokens: int) -> str:
    """The lines that name what changed in `paths`, as far as the tokens go. Rarer names come first."""
    names = list(dict.fromkeys(_names(workspace, subject, paths)))[:_MOST_NAMES]
    if not names:
        return ""
    mentions = _mentions(workspace, subject, names)
    shown = []
    for name, found in sorted(mentions.items(), key=lambda item: len(item[1])):
        more = [f"There are {len(found) - _SHOWN_USES} more."] if len(found) > _SHOWN_USES else []
        text = "\n".join([f"{name}:", *found[:_SHOWN_USES], *more])
        if 0 < len(found) <= _TOO_COMMON and (cost := estimate_tokens(text)) <= tokens:
            shown.append(text)
            tokens -= cost
    return "\n".join(shown)


def _is_product(path: str) -> bool:
    return not (is_test(path) or is_prose(path) or is_dependency_file(path))


def _names(workspace: Workspace, subject: Subject, paths: Sequence[str]) -> Iterator[str]:
    """A file that is not code, such as a template, is used by its file name."""
    for path in filter(_is_product, paths):
        before, after = (workspace.text(side, path) or "" for side in (subject.before, subject.snapshot))
        defined = changed_names(path, before, after)
        yield from [PurePosixPath(path).name] if defined is None else defined


def _mentions(workspace: Workspace, subject: Subject, names: Sequence[str]) -> dict[str, list[str]]:
    pattern = re.compile(rf"(?<![\w-])({'|'.join(map(re.escape, names))})(?![\w-])")
    in_the_diff = {line[1:] for line in subject.diff.split("\n")}
    mentions: dict[str, list[str]] = {name: [] for name in names}
    for path in filter(_is_product, workspace.files(subject.snapshot)):
        text = workspace.text(subject.snapshot, path) or ""
        if not any(name in text for name in names):
            continue
        for number, line in enumerate(text.split("\n"), 1):
            if len(line) <= _LONGEST_LINE and not (path in subject.files and line in in_the_diff):
                for name in dict.fromkeys(pattern.findall(line)):
                    mentions[name].append(f"{path}:{number}: {line.strip()}")
    return mentions
