"""What a call of tox runs, as a shell script."""

import configparser
import re
import shlex
from collections.abc import Sequence
from itertools import pairwise

_ONLY_FOR_SOME = re.compile(r"[\w!{},.-]+:\s")
_SUBSTITUTION = re.compile(r"\{([^{}]*)\}")
_KNOWN = {"toxinidir": ".", "tox_root": ".", "envpython": "python", "env_python": "python", "/": "/"}


def tox_script(text: str, words: Sequence[str], unknown: str) -> str:
    """The variables and commands of `[testenv]` in this tox.ini, for the call with these words.

    Empty if the call is only for environments with commands of their own, such as `lint`, or if the commands
    run in another folder than the project's.
    """
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error:
        return ""
    named = [name for before, word in pairwise(words) if before == "-e" for name in word.split(",")]
    has_own_commands = named and all(parser.has_option(f"testenv:{name}", "commands") for name in named)
    runs_elsewhere = any(parser.has_option("testenv", key) for key in ("changedir", "change_dir"))
    if has_own_commands or runs_elsewhere or "--version" in words or "--notest" in words:
        return ""

    def value(match: re.Match[str]) -> str:
        kind, _, rest = match[1].partition(":")
        if kind == "posargs":
            return shlex.join(words[words.index("--") + 1 :]) if "--" in words else rest
        return _KNOWN.get(kind, unknown)

    def lines(*keys: str) -> list[str]:
        written = "\n".join(parser.get("testenv", key, fallback="") for key in keys).replace("\\\n", " ")
        for_all = (line for line in written.splitlines() if line and not _ONLY_FOR_SOME.match(line))
        return [_SUBSTITUTION.sub(value, line) for line in for_all]

    pairs = (map(str.strip, line.partition("=")) for line in lines("setenv", "set_env"))
    exports = [f"export {name}={shlex.quote(text)}" for name, _, text in pairs if name.isidentifier()]
    return "\n".join([*exports, *lines("commands_pre", "commands")])
