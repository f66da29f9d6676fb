"""Reads what a call of `make` would run. `make --dry-run` is no help, because it runs `$(shell ...)`."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

_ASSIGNMENT = re.compile(r"(export +)?(?:override +)?([\w.-]+) *(:{0,2}|[?+!])= *(.*)")
_RULE = re.compile(r"([^:=]+?) *::?(?!=) *(.*)")
_REFERENCE = re.compile(r"\$(\$|\([^()]*\)|\{[^{}]*\}|\((?:[^()]|\([^()]*\))*\)|.)")
_COMMENT = re.compile(r"(?<!\\)#.*")
_BUILT_IN = {"MAKE": "make", "CURDIR": ".", "PWD": "."}
# By custom, such a variable is left for the caller to set. Any other may come from CI or an included file.
_OPTIONAL = re.compile(r".*(ARGS|FLAGS|OPTS|OPTIONS)", re.IGNORECASE)
_LONGEST_VALUE = 10_000


class Makefile:
    """Its rules and plain variables. Whatever only make could work out reads as `unknown`."""

    def __init__(self, text: str, given: Mapping[str, str], unknown: str) -> None:
        """`given` are the variables on make's command line."""
        self._given, self._unknown = {**_BUILT_IN, **given}, unknown
        self._values: dict[str, str] = {}
        self._defaults: set[str] = set()
        """The variables that give way to the environment's."""
        self._exported = list(given)
        self._exports_of: dict[str, list[str]] = defaultdict(list)
        self._prerequisites: dict[str, list[str]] = defaultdict(list)
        self._recipes: dict[str, list[str]] = defaultdict(list)
        self._read(re.sub(r"(?ms)^define .*?^endef", "", re.sub(r"\\\r?\n\s*", " ", text)))

    def script(self, targets: Sequence[str]) -> str:
        """The recipes in make's order, as a shell script."""
        default = self._values.get(".DEFAULT_GOAL", "").split()
        default += [name for name in self._prerequisites if not name.startswith(".")]
        made: set[str] = set()
        commands = [line for target in targets or default[:1] for line in self._commands(target, made)]
        return "\n".join([*map(self._export, self._exported), *commands])

    def _read(self, text: str) -> None:
        targets: list[str] = []
        open_conditions = 0
        for written in text.splitlines():
            line = " ".join(_COMMENT.sub("", written).split())
            if written.startswith("\t") and targets:
                for target in targets:
                    self._recipes[target].append(written)
            elif re.match(r"ifn?(eq|def)\b|endif\b", line):
                open_conditions += -1 if line.startswith("endif") else 1
            elif assignment := _ASSIGNMENT.fullmatch(line):
                self._assign(assignment, is_certain=not open_conditions)
                targets = []
            elif line.startswith("export "):
                self._exported += line.split()[1:]
            elif rule := _RULE.fullmatch(line):
                targets = self._expanded(rule[1]).split()
                self._add_rule(targets, rule[2])

    def _assign(self, assignment: re.Match[str], *, is_certain: bool) -> None:
        exports, name, operator, value = assignment.groups()
        self._exported += [name] if exports else []
        if not is_certain or operator == "!":
            self._values[name] = self._unknown.replace("$", "$$")
        elif operator == "+":
            self._values[name] = f"{self._values.get(name, '')} {value}".strip()
        elif operator != "?":
            self._values[name] = self._expanded(value).replace("$", "$$") if operator else value
        elif name not in self._values:
            self._values[name] = value
            self._defaults.add(name)

    def _add_rule(self, targets: Sequence[str], rest: str) -> None:
        own_variable = _ASSIGNMENT.fullmatch(rest)
        prerequisites, _, recipe = rest.partition(";")
        for target in targets:
            if not own_variable:
                self._prerequisites[target] += self._expanded(prerequisites).split()
                self._recipes[target] += [recipe] if recipe else []
            elif own_variable[1]:
                self._exports_of[target].append(f"{own_variable[2]}={own_variable[4]}")

    def _commands(self, target: str, made: set[str]) -> Iterator[str]:
        if target in made:
            return
        made.add(target)
        yield from (f"export {shlex.quote(self._expanded(each))}" for each in self._exports_of[target])
        for prerequisite in self._prerequisites.get(target, ()):
            yield from self._commands(prerequisite, made)
        for line in self._recipes[target]:
            if (command := self._expanded(line).lstrip("@-+ \t")) and not command.startswith("#"):
                yield f"(\n{command}\n)"  # Each line has a shell of its own.

    def _export(self, name: str) -> str:
        value = self._expanded(f"$({name})") if name in self._given | self._values else ""
        if name in self._defaults and name not in self._given:
            value = f"${{{name}:-{value}}}"
        return f"export {shlex.quote(f'{name}={value}')}" if value else ""

    def _expanded(self, text: str) -> str:
        values: dict[str, str] = {}

        def value(reference: re.Match[str]) -> str:
            name = reference[1].strip("(){}")
            if not re.fullmatch(r"[\w.-]+", name):
                return "$" if name == "$" else self._unknown
            if name not in values:
                values[name] = self._unknown  # For a variable that refers to itself.
                found = _REFERENCE.sub(value, self._as_written(name))
                values[name] = found if len(found) <= _LONGEST_VALUE else self._unknown
            return values[name]

        return _REFERENCE.sub(value, text)

    def _as_written(self, name: str) -> str:
        from_the_shell = "" if _OPTIONAL.fullmatch(name) else f"$${{{name}}}"
        return self._given.get(name, self._values.get(name, from_the_shell))
