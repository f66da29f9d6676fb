"""The connection to Redis: it rides out a restart, and says what to do when Redis will not serve."""

import hashlib
import re
import time
from collections.abc import Callable, Collection
from datetime import UTC, datetime
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from redis import Redis, exceptions
from redis.backoff import NoBackoff
from redis.retry import Retry

from engine.errors import EngineError, InputError
from engine.store import keys

T = TypeVar("T")
Argument = str | bytes | int | float

PATIENCE_SECONDS = 10
READ_SECONDS = 30
"""The socket's time limit. A blocking read must ask for less."""

KEPT = "Nothing that was committed is lost."
_REFUSALS = {
    "OOM": "is out of memory. Raise its maxmemory, or remove old runs with `engine gc`.",
    "READONLY": "is a read-only replica. Point ENGINE_REDIS_URL at the primary.",
    "MISCONF": "cannot write to its disk, which may be full. Free some space there.",
    "NOREPLICAS": "refuses writes until enough replicas are connected.",
    "NOPERM": "denies this user a command, key or channel. Grant +@all ~engine:* ~rq:* &engine:*.",
}


class Unavailable(EngineError):
    """Redis is away or refuses to work. The same call may succeed later."""


class Link:
    def __init__(self, redis: Redis, *, diagnose: Callable[[], str | None] = lambda: None) -> None:
        self.redis = redis
        self.diagnose = diagnose
        """Names a fault of the server's machine, where that can be seen."""
        self.try_again: Callable[[Unavailable, float], bool] = _while_restarting
        """Asked after each failure, with the seconds since the call began."""
        self._settings = redis.connection_pool.connection_kwargs

    @cached_property
    def pinned(self) -> "Link":
        """The same on a connection of its own, which saves each commit the pool's checks."""
        link = Link(self.call(self.redis.client), diagnose=self.diagnose)
        link.try_again = lambda trouble, seconds: self.try_again(trouble, seconds)
        return link

    def channel(self, queue: str) -> str:
        """Where a queue's workers listen. Redis shares channels between its databases."""
        return f"engine:{self._settings.get('db', 0)}:{queue}"

    def command(self, name: str, *arguments: Argument) -> Any:
        """Run one of `commands.lua`."""
        source, sha = _script()

        def run() -> Any:
            try:
                return self.redis.execute_command("EVALSHA", sha, 0, name, *arguments)  # type: ignore[no-untyped-call]
            except exceptions.NoScriptError:
                return self.redis.eval(source, 0, name, *arguments)

        return self.call(run)

    def for_each(self, items: Collection[T], ask: Callable[[Any, T], object]) -> list[Any]:
        """What Redis answers for each item, in one round trip. `ask` is given the pipeline."""

        def run() -> list[Any]:
            with self.redis.pipeline(transaction=False) as pipeline:
                for item in items:
                    ask(pipeline, item)
                return pipeline.execute()

        return self.call(run)

    def call(self, action: Callable[[], T]) -> T:
        """Do something that is safe to repeat."""
        began, pause = time.monotonic(), 0.02
        while True:
            try:
                return action()
            except exceptions.RedisError as error:
                trouble = self._explain(error)
                trouble.__cause__ = error
            except Unavailable as error:
                trouble = error
            if not self.try_again(trouble, time.monotonic() - began):
                raise trouble
            time.sleep(pause)
            pause = min(2 * pause, 1)

    def _explain(self, error: exceptions.RedisError) -> Unavailable:
        words = str(error).rstrip(".")
        if password := self._settings.get("password"):
            words = words.replace(password, "***")
        if newer := re.search(r"NEWER (\d+)", words):
            raise EngineError(too_new("The store", int(newer[1]))) from None
        place = (
            self._settings.get("path") or f"{self._settings.get('host')}:{self._settings.get('port', 6379)}"
        )
        if isinstance(error, exceptions.AuthenticationError):
            return Unavailable(f"Redis at {place} refused the user name or password in ENGINE_REDIS_URL.")
        if fault := self.diagnose():
            return Unavailable(f"{fault} {KEPT}")
        if "CERTIFICATE_VERIFY_FAILED" in words:
            remedy = "Name its authority in ENGINE_REDIS_URL with ?ssl_ca_certs=FILE."
            return Unavailable(f"The certificate of Redis at {place} is not trusted ({words}). {remedy}")
        if _is_outage(error):
            remedy = "" if "path" in self._settings else " Start it, or mend ENGINE_REDIS_URL."
            return Unavailable(f"Redis at {place} does not answer ({words}).{remedy}")
        for code, remedy in _REFUSALS.items():
            if code in f"{error.status_code} {words}":
                return Unavailable(f"Redis at {place} {remedy} {KEPT}")
        return Unavailable(f"Redis at {place} refused a command: {words}.")


def too_new(what: str, version: int) -> str:
    return (
        f"{what} was written by a newer Probe Engine: its format is {version}, "
        f"and this version reads up to {keys.FORMAT}. Upgrade Probe Engine."
    )


def stamp() -> str:
    """The present, as RQ writes it."""
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def client_options() -> dict[str, Any]:
    return {
        "protocol": 2,
        "driver_info": None,  # Saves a search of the installed packages, and two round trips.
        "socket_timeout": READ_SECONDS,
        "socket_connect_timeout": 5,
        "retry": Retry(NoBackoff(), 1),
    }


def connect(url: str) -> Link:
    try:
        parts = urlsplit(url)
        if "@" in parts.path + parts.query + parts.fragment and parts.scheme != "unix":
            raise ValueError("part of the password would be taken for the host")
        if parts.scheme != "unix" and not re.fullmatch(r"/?\d*/?", parts.path):
            raise ValueError("a database that is not a number would be taken for database 0")
        redis = Redis.from_url(url, **client_options())
        redis.connection_pool.connection_class(
            **redis.connection_pool.connection_kwargs
        )  # Checks the options.
    except (ValueError, TypeError, exceptions.RedisError):
        # The parser's own words may quote the password.
        raise InputError(
            "ENGINE_REDIS_URL is not a Redis URL. Write redis://USER:PASSWORD@HOST:PORT/DB, "
            "rediss:// for TLS, or unix:///PATH, and percent-encode any / ? # or @ in the password."
        ) from None
    redis.connection_pool.connection_kwargs["decode_responses"] = False
    return Link(redis)


def _is_outage(error: BaseException | None) -> bool:
    if isinstance(error, exceptions.AuthenticationError):
        return False
    return isinstance(error, exceptions.ConnectionError | exceptions.TimeoutError) or str(error).startswith(
        "BUSY "
    )


def _while_restarting(trouble: Unavailable, seconds: float) -> bool:
    return _is_outage(trouble.__cause__) and seconds < PATIENCE_SECONDS


@cache
def _script() -> tuple[str, str]:
    constants = f"local FORMAT, SHARED_QUEUE = {keys.FORMAT}, '{keys.SHARED_QUEUE}' "
    source = constants + Path(__file__).with_name("commands.lua").read_text(encoding="utf-8")
    return source, hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest()
