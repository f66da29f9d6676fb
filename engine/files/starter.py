"""The task file that `engine init` writes."""

import json
import os
import re
from collections.abc import Collection
from pathlib import Path

from engine.core.task import Budget
from engine.errors import InputError
from engine.files.text import read_text

_TEMPLATE = """\
# Check this file with `engine validate`, and run it with `engine submit`.

# What should be true when the run is done.
goal:{goal}

# The command that must pass, or a list of them. {guessed}
verify:{verify}

# The rest is optional.

# What the plan must cover, numbered R1, R2 and so on. Without them, the goal is R1.
# requirements:
#   - The public API stays as it is.

# What may be written. Tests may always be added.
# write_scope: ['src/**']

# Changes here always get the full probe.
# sensitive: ['src/billing/**']

# Installs dependencies, with the network. Other commands have none unless access grants it.
# setup: pip install -e .
# access: {{network: false, env: [], paths: []}}

# budget: {{tokens: {budget.tokens}, minutes: {budget.minutes:g}}}
"""

# The first file that is there decides.
_BUILD_FILES = (
    ("Cargo.toml", "cargo test"),
    ("go.mod", "go test ./..."),
    ("mvnw", "./mvnw -q test"),
    ("pom.xml", "mvn -q test"),
    ("gradlew", "./gradlew test"),
    ("build.gradle*", "gradle test"),
    ("mix.exs", "mix test"),
    ("Package.swift", "swift test"),
    ("*.sln", "dotnet test"),
    ("*.csproj", "dotnet test"),
    (".rspec", "bundle exec rspec"),
    ("phpunit.xml*", "vendor/bin/phpunit"),
    ("deno.json*", "deno test"),
)
_NODE_LOCKS = (("pnpm-lock.yaml", "pnpm test"), ("yarn.lock", "yarn test"), ("bun.lock*", "bun run test"))
_PYTHON_TESTS = ("test_*.py", "*_test.py", "test*/**/test*.py", "test*/**/*_test.py", "*/test*/test*.py")
_PYTHON_CONFIG = ("pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt")


def starter_task(folder: Path, goal: str | None = None) -> str:
    """What cannot be guessed is left empty, so that the file is refused until the user fills it in."""
    command = guess_test_command(folder)
    return _TEMPLATE.format(
        goal=_after_colon((goal or "").strip()),
        verify=_after_colon(command or ""),
        guessed="This one is a guess." if command else "None was found here: fill it in.",
        budget=Budget(),
    )


def guess_test_command(folder: Path, python: str | None = None) -> str | None:
    python = python or project_python(folder)
    return _first(folder, _BUILD_FILES) or _python(folder, python) or _node(folder) or _make(folder)


def project_python(folder: Path, apart_from: Collection[str] = ()) -> str:
    interpreters = (f"{venv}/bin/python" for venv in (".venv", "venv", "env"))
    installed = (each for each in interpreters if each not in apart_from)
    return next((each for each in installed if os.access(folder / each, os.X_OK)), "python3")


def _after_colon(text: str) -> str:
    if not text:
        return ""
    if re.fullmatch(r"[\w.][\w ./,()'-]*", text) and text.lower() != "null":
        return f" {text}"
    # A JSON string is a YAML string, but YAML wants more characters escaped.
    return " " + "".join(
        c if c.isprintable() else f"\\U{ord(c):08x}" for c in json.dumps(text, ensure_ascii=False)
    )


def _first(folder: Path, table: tuple[tuple[str, str], ...]) -> str | None:
    return next((command for pattern, command in table if any(folder.glob(pattern))), None)


def _text(path: Path) -> str:
    try:
        return read_text(path) if path.is_file() else ""
    except InputError:
        return ""


def _python(folder: Path, python: str) -> str | None:
    configured = any((folder / name).is_file() for name in ("pytest.ini", "conftest.py")) or any(
        "pytest" in _text(folder / name) for name in _PYTHON_CONFIG
    )
    if configured:
        return f"{python} -m pytest -q"
    if (folder / "manage.py").is_file():
        return f"{python} manage.py test"
    found = {path for pattern in _PYTHON_TESTS for path in folder.glob(pattern)}
    tests = sorted(path for path in found if "node_modules" not in path.relative_to(folder).parts)
    if not tests:
        return None
    home = tests[0].parent
    texts = (_text(path) for path in tests)
    only_unittest = all("TestCase" in text and "pytest" not in text for text in texts)
    if only_unittest and all(path.parent == home and path.name.startswith("test") for path in tests):
        if home == folder or (home.parent == folder and (home / "__init__.py").is_file()):
            return f"{python} -m unittest"
        if home.parent == folder and home.name.isidentifier():
            return f"{python} -m unittest discover -s {home.name}"
    return f"{python} -m pytest -q"


def _node(folder: Path) -> str | None:
    try:
        script = json.loads(_text(folder / "package.json"))["scripts"]["test"]
    except (ValueError, LookupError, TypeError):
        return None
    # The script that `npm init` writes only fails.
    return None if "no test specified" in str(script) else _first(folder, _NODE_LOCKS) or "npm test"


def _make(folder: Path) -> str | None:
    for tool, name in (("make", "Makefile"), ("just", "justfile")):
        for target in ("test", "check"):
            if re.search(rf"^{target} *:(?!=)", _text(folder / name), re.MULTILINE):
                return f"{tool} {target}"
    return None
