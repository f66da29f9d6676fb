"""Memories as an export holds them."""

from itertools import count
from typing import Any, Self

from pydantic import Field, model_validator
from redis import Redis

from engine.core.frozen import Frozen
from engine.core.research.conclusions import Conclusion
from engine.core.research.events import Remembered
from engine.errors import InputError
from engine.research.memory import Memory


class Saved(Frozen):
    name: str = Field(pattern=r"^\w[\w.-]*$")
    conclusions: tuple[Conclusion, ...]
    runs: dict[str, Remembered]

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if any(each.id != f"C{number}" for number, each in enumerate(self.conclusions, 1)):
            raise ValueError("a conclusion is missing")
        return self


def saved(memory: Memory) -> Saved:
    """Reads the whole memory as it is at one moment."""

    def read(redis: Any) -> Any:
        return redis.pipeline().hvals(memory.key("conclusions")).hgetall(memory.key("runs")).execute()

    rows, runs = memory.call(read)
    try:
        held = sorted(map(Conclusion.model_validate_json, rows), key=lambda each: int(each.id[1:]))
        taught = {run.decode(): Remembered.model_validate_json(row) for run, row in runs.items()}
    except ValueError:
        raise InputError(f"Memory {memory.name} is damaged, or a newer Probe Engine wrote it.") from None
    return Saved(name=memory.name, conclusions=tuple(held), runs=taught)


def restore(redis: Redis, copy: Saved) -> str:
    """Stores an imported memory, and returns the name that it now has.

    If both copies have changed they are not merged, because reports cite conclusions by their ids.
    """
    names = (copy.name if number == 1 else f"{copy.name[:60]}-{number}" for number in count(1))
    return next(name for name in names if Memory(redis, name).catch_up(copy.conclusions, copy.runs))
