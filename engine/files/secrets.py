"""Deciding which files hold secrets, and which words in such a file are the secrets."""

import re
from collections.abc import Iterator
from pathlib import Path

SNIFF_BYTES = 16_384
SECRET_FOLDERS = frozenset({".ssh", ".gnupg", ".kube"})

_NAME = re.compile(
    r"\.env([._-].*)?|.+\.env|\.envrc|\.dev\.vars|[._]netrc|\.pypirc|\.pgpass|\.git-credentials|\.htpasswd"
    r"|id_(rsa|dsa|ecdsa|ed25519)|master\.key|secrets?\.(ya?ml|json|toml)|credentials(\.json|\.toml)?"
    r"|.+\.(p12|pfx|jks|keystore|ppk|kdbx|tfstate|tfstate\.backup)",
    re.IGNORECASE,
)
_SAMPLE = re.compile(r"example|sample|template|\.dist$|\.defaults$|\.(py|[cm]?[jt]s|md)$", re.IGNORECASE)
_MAY_HOLD_KEY = re.compile(r"[^.]+|.*\.(pem|key|crt|asc|p8|json|txt|bak)", re.IGNORECASE)
_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----(\s|\\n)+([\w+/]{16}|Proc-Type|Version)")
_REGISTRY_SETTINGS = (".npmrc", ".yarnrc.yml")
_REGISTRY_TOKEN = re.compile(rb"(_authToken|_auth|_password|npmAuthToken)\s*[=:]\s*[\"']?[^\s$\"']")
_FIXTURE = re.compile(r"(^|/)(tests?|__tests__|spec|fixtures?|testdata|testing)/|\.env\.test(ing)?$")
_GIT_DIFF = re.compile(
    r'^(?P<heading>diff --git .* "?b/(?P<path>.+?)"?\n)'
    r"(?:(?:[-+@ \\]|index |(?:old|new|deleted) |similarity |rename ).*\n?)*",
    re.MULTILINE,
)
_WORD = re.compile(r"[^\s\"',=]{8,}")


def is_secret(path: str, data: bytes = b"") -> bool:
    *folders, name = path.split("/")
    if not SECRET_FOLDERS.isdisjoint(folders):
        return True
    if _NAME.fullmatch(name) and not _SAMPLE.search(name):
        # A script called `credentials`, or a chart's `secrets.yaml`, only refers to secrets.
        return not (name.startswith(("credentials", "secret")) and (data[:2] == b"#!" or b"{{" in data))
    if name in _REGISTRY_SETTINGS:
        return bool(_REGISTRY_TOKEN.search(data))
    find = _KEY.search if _MAY_HOLD_KEY.fullmatch(name) else _KEY.match
    return bool(find(data, 0, SNIFF_BYTES))


def is_secret_file(root: Path, path: str) -> bool:
    """Reads the file only if its name leaves the question open."""
    name = path.rpartition("/")[2]
    depends_on_content = name in _REGISTRY_SETTINGS or _MAY_HOLD_KEY.fullmatch(name)
    return is_secret(path, sniff(root / path) if depends_on_content else b"")


def is_fixture(path: str) -> bool:
    """Whether a secret file at this path, if committed, is there for the tests to read."""
    return bool(_FIXTURE.search(path))


def sniff(path: Path) -> bytes:
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            return file.read(SNIFF_BYTES)
    except OSError:
        return b""


def without_diffs_of_secrets(output: str) -> str:
    """Removes the diffs of secret files from a command's output.

    Git's history may hold such files. And when we hide a tracked one, `git diff` shows it as deleted.
    """

    def shown(diff: re.Match[str]) -> str:
        return f"{diff['heading']}[This file holds secrets.]\n" if is_secret(diff["path"]) else diff[0]

    return _GIT_DIFF.sub(shown, output)


def secret_words(data: bytes) -> Iterator[str]:
    """The assignments in a secret file, and whatever in it looks like a key rather than a word."""
    for line in map(str.strip, data.decode(errors="replace").splitlines()):
        _, equals, value = line.partition("=")
        if value.strip("=\"' "):
            yield line
        for word in _WORD.findall(value if value.strip("=") else line + equals):
            if len(word) >= 20 or (re.search(r"\d", word) and re.search(r"[A-Za-z]", word)):
                yield word
