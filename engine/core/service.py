"""A server that runs beside the tests."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, Self
from urllib.parse import quote, unquote, urlsplit

from pydantic import Field, model_validator

from engine.core.frozen import Frozen

USUAL_PORTS = {"postgres": 5432, "redis": 6379, "mysql": 3306, "mariadb": 3306}
"""The servers that the engine can start by name."""

_OTHER_NAMES = {"postgresql": "postgres", "valkey": "redis"}
_SETTINGS_OF_KNOWN_SERVERS = ("version", "user", "password", "database")


class Service(Frozen):
    name: str = Field(description="`postgres`, `redis`, `mysql` or `mariadb`. With `run`, any name.")
    version: str | None = Field(default=None, description="Such as 16 or 8.4. Default: any.")
    port: int | None = Field(default=None, ge=1024, le=65535, description="Default: the server's usual one.")
    user: str | None = Field(default=None, description="A user who may do everything.")
    password: str | None = Field(default=None, description="That user's password.")
    database: str | None = Field(default=None, description="A database that exists, and is empty.")
    run: str | None = Field(default=None, description="The command that runs any other server.")
    ready: str | None = Field(default=None, description="A command that passes once that server is ready.")

    @model_validator(mode="before")
    @classmethod
    def _spelled_out(cls, given: Any) -> Any:
        """`postgres:16` stands for a name and a version, as in a compose file. `@5433` adds a port.

        A URL such as `postgres://app:secret@localhost:5433/shop` says all but the version.
        """
        if isinstance(given, str) and "://" in given:
            url = urlsplit(given)
            if url.hostname not in ("localhost", "127.0.0.1"):
                raise ValueError("a service runs beside the tests, so its host must be localhost")
            parts = {"user": url.username, "password": url.password, "database": url.path[1:]}
            given = {key: unquote(part) for key, part in parts.items() if part}
            given |= {"name": url.scheme, "port": url.port}
        elif isinstance(given, str):
            rest, _, port = given.partition("@")
            name, _, version = rest.partition(":")
            given = {"name": name.strip(), "version": version.strip() or None, "port": port.strip() or None}
        if isinstance(given, dict) and isinstance(given.get("name"), str) and not given.get("run"):
            name = given["name"].lower()
            return given | {"name": _OTHER_NAMES.get(name, name)}
        return given

    @model_validator(mode="after")
    def _can_be_started(self) -> Self:
        if self.run:
            if not (self.ready or self.port):
                raise ValueError("needs `ready` or `port`, so that the tests can wait for the server")
            if unused := [key for key in _SETTINGS_OF_KNOWN_SERVERS if getattr(self, key) is not None]:
                raise ValueError(f"has its own `run` command, so `{unused[0]}` would have no effect")
        elif self.name not in USUAL_PORTS:
            raise ValueError(
                f"the engine can start {', '.join(USUAL_PORTS)} by name, but not {self.name!r}. "
                "Give any other server a `run` and a `ready` command in engine.yaml"
            )
        elif self.ready:
            raise ValueError("`ready` belongs to a server that has a `run` command")
        if self.version is not None and not re.fullmatch(r"[0-9]+(\.[0-9]+)*", self.version):
            raise ValueError(f"the version must be a number such as 16 or 8.4, not {self.version!r}")
        for key in ("user", "database"):
            if (name := getattr(self, key)) is not None and not re.fullmatch(r"\w[\w.-]{0,62}", name):
                raise ValueError(f"the {key} must be a name of up to 63 letters, digits, dots and dashes")
        if self.password and not self.password.isprintable():
            raise ValueError("the password must be one line of printable characters")
        return self

    @property
    def short_form(self) -> str:
        """A known server as `--service` takes it, without its password."""
        return self.but(password=None).full_form

    @property
    def full_form(self) -> str:
        """A known server as `--service` takes it. Only a URL names an account, and it has no version."""
        is_usual = self.user in (None, self.name) and self.database in (None, self.name)
        port = self.port if self.port != USUAL_PORTS[self.name] else None
        if is_usual and self.password in (None, self.name):
            return self.name + (f":{self.version}" if self.version else "") + (f"@{port}" if port else "")
        account = quote(self.user or "") + (f":{quote(self.password, safe='')}" if self.password else "")
        host = f"localhost:{port}" if port else "localhost"
        return f"{self.name}://{account}{'@' if account else ''}{host}/{quote(self.database or '')}"

    @property
    def wanted_port(self) -> int | None:
        return self.port or (None if self.run else USUAL_PORTS[self.name])


def joined(own: Sequence[Service], others: Sequence[Service]) -> tuple[Service, ...]:
    """`own`, and those of the others for which it has nothing with the same name or port.

    A known server takes the settings that it leaves open from the other one of its name.
    """
    known = {each.name: each.model_dump(exclude_none=True) for each in others if not each.run}
    own = [
        each if each.run else Service(**known.get(each.name, {}) | each.model_dump(exclude_none=True))
        for each in own
    ]
    taken = {each.name for each in own} | {each.wanted_port for each in own if each.wanted_port}
    return (*own, *(each for each in others if taken.isdisjoint((each.name, each.wanted_port))))


def clashes(services: Sequence[Service]) -> Iterator[tuple[int, str]]:
    """The position of each service that cannot run beside an earlier one, with the reason."""
    for index, service in enumerate(services):
        port = service.wanted_port
        if port and any(earlier.wanted_port == port for earlier in services[:index]):
            yield index, f"would listen on port {port}, as an earlier service does. Give it another `port`."
