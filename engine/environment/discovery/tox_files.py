"""What a call of tox runs, as a shell script."""

import configparser
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise

_FACTORS = re.compile(r"^[\w!{},.-]+:\s+")
_SUBSTITUTION = re.compile(r"(?<!\$)\{([^{}]*)\}")
_KNOWN = {"toxinidir": ".", "tox_root": ".", "envpython": "python", "env_python": "python", "/": "/"}
_PYTEST = re.compile(r"(?!.*\binstall\b)(.*[\s/])?py\.?test(\s|$)")


def tox_script(text: str, words: Sequence[str], unknown: str) -> str:
    """For the call with these words. Empty if a command runs in another folder than the project's."""
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error:
        return ""
    keys = ("changedir", "change_dir")
    if "--version" in words or "--notest" in words or any(parser.has_option("testenv", k) for k in keys):
        return ""
    own = [name for name in parser.sections() if name.startswith("testenv:")]
    sections = ["testenv", *own]
    named = [name for before, word in pairwise(words) if before == "-e" for name in word.split(",")]
    if named and not any("$" in name for name in named):
        sections = [f"testenv:{name}" if f"testenv:{name}" in own else "testenv" for name in named]
    call = _Call(parser, words, unknown)
    return "\n".join(f"(\n{call.script(section)}\n)" for section in dict.fromkeys(sections))


class _Call:
    def __init__(self, parser: configparser.ConfigParser, words: Sequence[str], unknown: str) -> None:
        self._parser, self._words, self._unknown = parser, words, unknown

    def script(self, section: str) -> str:
        """It has the commands of all factors, so that no test is left out. pytest finds its own tests."""
        lines = (_FACTORS.sub("", line) for line in self._lines(section, "commands_pre", "commands"))
        commands = ("pytest" if _PYTEST.match(line) else self._filled(line) for line in lines)
        return "\n".join([":", *self._exports(section), *commands])

    def _exports(self, section: str) -> Iterator[str]:
        """Leaves out a variable that depends on a factor, or on anything else that is not known here."""
        lines = self._lines(section, "setenv", "set_env")
        varying = {_FACTORS.sub("", line).partition("=")[0].strip() for line in lines if _FACTORS.match(line)}
        for name, _, value in (map(str.strip, self._filled(line).partition("=")) for line in lines):
            if name.isidentifier() and name not in varying and self._unknown not in value:
                yield f"export {name}={shlex.quote(value)}"

    def _lines(self, section: str, *keys: str) -> list[str]:
        get = self._parser.get
        written = (get(section, key, fallback=get("testenv", key, fallback="")) for key in keys)
        return [line for line in "\n".join(written).replace("\\\n", " ").splitlines() if line]

    def _filled(self, line: str) -> str:
        return _SUBSTITUTION.sub(self._value, line)

    def _value(self, match: re.Match[str]) -> str:
        kind, _, rest = match[1].partition(":")
        if kind == "posargs":
            return shlex.join(self._words[self._words.index("--") + 1 :]) if "--" in self._words else rest
        if kind == "env":
            name, has_default, default = rest.partition(":")
            return f"${{{name}:-{default}}}" if has_default else f"${{{name}}}"
        return _KNOWN.get(kind, self._unknown)
