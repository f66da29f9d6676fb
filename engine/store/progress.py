"""Telling whoever follows a run how far its tests have come. A message may be lost.

Only the names of failing tests are kept, and only briefly, so that a cancel can put them on record.
"""

from contextlib import suppress

from redis import Redis, RedisError

from engine.core.proof.progress import SuiteProgress

KEPT_SECONDS = 30


def _channel(redis: Redis, run_id: str) -> str:
    """Redis shares channels between its databases."""
    return f"engine:{redis.connection_pool.connection_kwargs.get('db', 0)}:progress:{run_id}"


def _failing_key(run_id: str) -> str:
    return f"engine:failing:{run_id}"


def announce(redis: Redis, run_id: str, progress: SuiteProgress) -> None:
    with suppress(RedisError, ValueError):
        redis.publish(_channel(redis, run_id), progress.model_dump_json())
        # In any other run of the tests, as on the old code or under a mutant, some are meant to fail.
        if progress.failing and progress.purpose == "verify":
            redis.set(_failing_key(run_id), progress.model_dump_json(), ex=KEPT_SECONDS)


def failing_so_far(redis: Redis, run_id: str) -> tuple[str, ...]:
    """The first few tests that have failed in the run of the whole suite that is under way."""
    with suppress(RedisError):
        if isinstance(kept := redis.get(_failing_key(run_id)), bytes):
            return SuiteProgress.model_validate_json(kept).failing
    return ()


class ProgressListener:
    def __init__(self, redis: Redis, run_id: str) -> None:
        self._subscription = redis.pubsub()
        with suppress(RedisError):
            self._subscription.subscribe(_channel(redis, run_id))

    def latest(self) -> SuiteProgress | None:
        """The newest message since the last call, if there is one."""
        newest = None
        with suppress(RedisError, RuntimeError):
            while message := self._subscription.get_message():
                newest = message["data"] if message["type"] == "message" else newest
        return SuiteProgress.model_validate_json(newest) if newest else None

    def close(self) -> None:
        self._subscription.close()
