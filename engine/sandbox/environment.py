"""The variables that a command receives. Whatever is not named here or in the task is withheld."""

import os
import re
import shutil
from collections.abc import Collection, Iterable, Mapping

from engine.core.task import Access
from engine.sandbox.process import interpreter

TOOLCHAIN_HOMES = (
    *("VIRTUAL_ENV", "CONDA_PREFIX", "PYENV_ROOT", "NVM_DIR", "VOLTA_HOME", "CARGO_HOME", "RUSTUP_HOME"),
    *("GOROOT", "GOMODCACHE", "JAVA_HOME", "GEM_HOME", "RBENV_ROOT", "ASDF_DIR", "ASDF_DATA_DIR"),
    *("DOTNET_ROOT", "ANDROID_HOME"),
)
CERTIFICATES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"),
    *("GIT_SSL_CAINFO", "PIP_CERT"),
)
_ANYWHERE = ("USER", "LOGNAME", "TZ")
_OF_THIS_MACHINE = (
    *("PATH", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH"),
    *("PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN", "GOPATH", "GEM_PATH", *TOOLCHAIN_HOMES),
)
_ONLINE = (
    *("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"),
    *("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "NPM_CONFIG_REGISTRY", "GOPROXY", *CERTIFICATES),
)
_UNATTENDED = {
    "CI": "true",  # Without it, many test scripts watch for changes and never end.
    "TERM": "dumb",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "EDITOR": "false",
    "GIT_TERMINAL_PROMPT": "0",
    "PYTHONUNBUFFERED": "1",
    # Python trusts a .pyc whose source has the same size and was changed within the same second.
    "PYTHONDONTWRITEBYTECODE": "1",
    # pnpm 11 takes the files of a fresh copy for changed, and would install again before each script.
    "pnpm_config_verify_deps_before_run": "false",
}
_USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASS|CREDENTIAL|AUTH|_PWD$|DSN$", re.IGNORECASE)
_PASSWORD_IN_URL = re.compile(r"://(?:[^/:@]*:)?([^/@]+)@")
_PASSWORD_AS_A_SETTING = re.compile(r"\b(?:password|pwd)=([^\s&;]+)", re.IGNORECASE)


class OwnPrograms:
    """The part of a sandbox whose commands use this machine's programs."""

    shares_programs = True

    def environment(self, access: Access) -> dict[str, str]:
        return environment(access)

    def installed(self, programs: Collection[str], env: Mapping[str, str]) -> Collection[str]:
        return [program for program in programs if shutil.which(program, path=env["PATH"])]


def environment(access: Access, image: Mapping[str, str] | None = None) -> dict[str, str]:
    """An image's variables take the place of those that say where this machine has its programs."""
    system = {"PATH": os.defpath, "SHELL": interpreter()}
    if image is not None:
        system = {"PATH": _USUAL_PATH, "SHELL": "/bin/sh", **image}
    names = (*_ANYWHERE, *(_OF_THIS_MACHINE if image is None else ()), *(_ONLINE if access.network else ()))
    allowed = {name: value for name, value in _present(names).items() if not _PASSWORD_IN_URL.search(value)}
    return {"LANG": "C.UTF-8"} | system | allowed | _UNATTENDED | _present(access.env)


def secret_values(variables: dict[str, str]) -> list[str]:
    named = [value for name, value in variables.items() if _SECRET_NAME.search(name)]
    patterns = (_PASSWORD_IN_URL, _PASSWORD_AS_A_SETTING)
    return named + [
        found for value in variables.values() for each in patterns for found in each.findall(value)
    ]


def _present(names: Iterable[str]) -> dict[str, str]:
    return {name: os.environ[name] for name in names if name in os.environ}
