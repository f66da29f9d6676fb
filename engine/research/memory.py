"""Named memories in Redis. Conclusions and their histories are only added to.

engine:memories                     the names
engine:memory:NAME:conclusions      C1, C2… -> the conclusion with its history
engine:memory:NAME:wordings         a current conclusion's wording -> its id
engine:memory:NAME:term:TERM        the current conclusions that have the term, shortest first
engine:memory:NAME:runs             run id -> what that run changed
engine:memory:NAME:foreign          the sources that only an import has named, which are not to be read
engine:memory:NAME:signs:MODEL:N    the N signs of each conclusion's embedding; a cache
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import zip_longest
from typing import Any, TypeVar

from pydantic import ValidationError
from redis import Redis

from engine.core.research.conclusions import (
    Conclusion,
    Defence,
    HistoryLine,
    Lesson,
    Retirement,
    Statement,
    wording,
)
from engine.core.research.events import Remembered
from engine.errors import EngineError, InputError
from engine.research.terms import terms
from engine.store.link import Link

T = TypeVar("T")

_NAMES = "engine:memories"
_PAGE = 1000


def names(redis: Redis) -> list[str]:
    found: Any = Link(redis).call(lambda: redis.smembers(_NAMES))
    return sorted(name.decode() for name in found)


def indexed(statement: Statement) -> list[str]:
    """The quote counts too: it may be in another language than the claim."""
    return terms(statement.claim) + ([] if statement.quote == statement.claim else terms(statement.quote))


class Memory:
    def __init__(self, redis: Redis, name: str) -> None:
        self.name = name
        self.link = Link(redis)

    def key(self, *parts: str) -> str:
        return ":".join(("engine:memory", self.name, *parts))

    def call(self, action: Callable[[Any], T]) -> T:
        """Do something with Redis that is safe to repeat."""
        return self.link.call(lambda: action(self.link.redis))

    def size(self) -> int:
        """Conclusions of every status. Their ids run from C1 to this number."""
        return int(self.call(lambda redis: redis.hlen(self.key("conclusions"))))

    def current(self) -> int:
        return int(self.call(lambda redis: redis.hlen(self.key("wordings"))))

    def many(self, ids: Sequence[str]) -> list[Conclusion]:
        rows = self.call(lambda redis: redis.hmget(self.key("conclusions"), ids)) if ids else []
        return [_parsed(row) for row in rows if row]

    def get(self, typed: str) -> Conclusion:
        if found := self.many([re.sub(r"^C?", "C", typed.strip().upper())]):
            return found[0]
        raise InputError(f"Memory {self.name} has no conclusion {typed}. `engine memory list` shows them.")

    def lineage(self, typed: str) -> list[Conclusion]:
        """The conclusion, and all that it is linked to by superseding, oldest first."""
        found: dict[str, Conclusion] = {}
        due = [self.get(typed)]
        while due:
            found |= {each.id: each for each in due}
            linked = {name for each in due for name in (*each.supersedes, *each.successors)}
            due = self.many(sorted(linked - found.keys()))
        return sorted(found.values(), key=lambda each: int(each.id[1:]))

    def __iter__(self) -> Iterator[Conclusion]:
        ids = [f"C{number + 1}" for number in range(self.size())]
        for start in range(0, len(ids), _PAGE):
            yield from self.many(ids[start : start + _PAGE])

    def holding(self, claims: Sequence[str]) -> list[str | None]:
        """For each claim, the current conclusion that says it word for word."""
        asked = [wording(claim) for claim in claims]
        rows = self.call(lambda redis: redis.hmget(self.key("wordings"), asked)) if asked else []
        return [row.decode() if row else None for row in rows]

    def taught_by(self, run_id: str) -> list[Conclusion]:
        """The conclusions that a run drew or confirmed, as they stand now."""
        row = self.call(lambda redis: redis.hget(self.key("runs"), run_id))
        done = Remembered.model_validate_json(row) if row else Remembered(memory=self.name)
        return self.many(list(dict.fromkeys((*done.added, *done.confirmed, *done.upheld))))

    def foreign(self) -> set[str]:
        """The sources that came with an import. Anyone may have written it, so these are not opened."""
        return {row.decode() for row in self.call(lambda redis: redis.smembers(self.key("foreign")))}

    def trust(self, origins: Sequence[str]) -> None:
        """The user has named these sources here."""
        if origins:
            self.call(lambda redis: redis.srem(self.key("foreign"), *origins))

    def learn(
        self,
        run_id: str,
        lessons: Iterable[Lesson],
        defences: Iterable[Defence] = (),
        retirements: Iterable[Retirement] = (),
    ) -> Remembered:
        """Take in a passed report, all at once. For a run that has done so, only say what it did."""
        lessons, defences, retirements = list(lessons), list(defences), list(retirements)

        def change(edit: _Edit) -> Remembered:
            if done := edit.pipe.hget(self.key("runs"), run_id):
                return Remembered.model_validate_json(done)
            edit.look_up([lesson.statement.claim for lesson in lessons])
            for lesson in lessons:
                edit.learn(run_id, lesson)
            for defence in defences:
                edit.note(defence.conclusion, "upheld", run_id, defence.reason, statement=defence.against)
            for retirement in retirements:
                edit.note(retirement.conclusion, "retired", run_id, retirement.reason)
            done = edit.summary()
            edit.write()
            edit.pipe.hset(self.key("runs"), run_id, done.model_dump_json())
            edit.pipe.sadd(_NAMES, self.name)
            return done

        return self._atomically(change)

    def retract(self, typed: str, reason: str = "") -> Conclusion:
        """Keep the conclusion in the history, and never recall it again."""
        name = self.get(typed).id

        def change(edit: _Edit) -> None:
            if (held := edit.read(name)) and held.status != "retracted":
                edit.note(name, "retracted", None, reason)
                edit.write()

        self._atomically(change)
        return self.get(name)

    def catch_up(self, copy: Sequence[Conclusion], runs: Mapping[str, Remembered]) -> bool:
        """Adds what is new in a copy of this memory.

        If both have changed, it does nothing and returns False.
        """

        def change(edit: _Edit) -> bool:
            here = list(self)
            if not _leads_to(here, copy):
                return _leads_to(copy, here)
            for old, new in zip_longest(here, copy):
                edit.adopt(old, new)
            edit.write()
            if foreign := _new_origins(here, copy):
                edit.pipe.sadd(self.key("foreign"), *foreign)
            for run_id, done in runs.items():
                edit.pipe.hsetnx(self.key("runs"), run_id, done.but(memory=self.name).model_dump_json())
            edit.pipe.sadd(_NAMES, self.name)
            return True

        return self._atomically(change)

    def _atomically(self, change: Callable[["_Edit"], T]) -> T:
        """If another writer gets in between the reads and the writes, the change is worked out again."""

        def attempt(redis: Any) -> T:
            watched = self.key("conclusions"), self.key("runs")
            done: T = redis.transaction(lambda p: change(_Edit(self, p)), *watched, value_from_callable=True)
            return done

        return self.call(attempt)


class _Edit:
    """One transaction: reads, then `write`."""

    def __init__(self, memory: Memory, pipe: Any) -> None:
        self.pipe = pipe
        self._memory = memory
        self._date = datetime.now(UTC).isoformat(timespec="seconds")
        self._size = int(pipe.hlen(memory.key("conclusions")))
        self._changed: dict[str, Conclusion] = {}
        self._wordings: dict[str, str] = {}
        self._retired: list[Conclusion] = []
        self._done: dict[str, dict[str, None]] = {}

    def look_up(self, claims: Sequence[str]) -> None:
        asked = [wording(claim) for claim in claims]
        rows = self.pipe.hmget(self._memory.key("wordings"), asked) if asked else []
        self._wordings = {key: row.decode() for key, row in zip(asked, rows, strict=True) if row}

    def read(self, name: str) -> Conclusion | None:
        if name in self._changed:
            return self._changed[name]
        row = self.pipe.hget(self._memory.key("conclusions"), name)
        return _parsed(row) if row else None

    def learn(self, run_id: str, lesson: Lesson) -> None:
        statement, replaced = lesson.statement, [name for name, _ in lesson.supersedes]
        twins = (self._wordings.get(wording(statement.claim)), lesson.repeats)
        held = (self.read(name) for name in twins if name and name not in replaced)
        # Repeating what another run has superseded meanwhile adds to its history, and does not revive it.
        if twin := next((each for each in held if each and (each.status == "current" or not replaced)), None):
            name = twin.id
            if twin.run_id != run_id or twin.origin != statement.origin:
                self.note(name, "confirmed", run_id, statement=statement)
        else:
            self._size += 1
            name = self._wordings[wording(statement.claim)] = f"C{self._size}"
            self._changed[name] = Conclusion(**dict(statement), id=name, date=self._date, run_id=run_id)
            self._done.setdefault("added", {})[name] = None
        for old, reason in lesson.supersedes:
            self.note(old, "superseded", run_id, reason, successor=name)
        if replaced and (successor := self.read(name)):
            linked = tuple(dict.fromkeys((*successor.supersedes, *replaced)))
            self._changed[name] = successor.but(supersedes=linked)

    def note(self, name: str, kind: Any, run_id: str | None, reason: str = "", **more: Any) -> None:
        if held := self.read(name):
            change = HistoryLine(kind=kind, date=self._date, run_id=run_id, reason=reason, **more)
            self._changed[name] = held.but(changes=(*held.changes, change))
            self._done.setdefault(kind, {})[name] = None
            if held.status == "current" != self._changed[name].status:
                self._retired.append(held)

    def adopt(self, old: Conclusion | None, new: Conclusion) -> None:
        if old != new:
            self._changed[new.id] = new
        if old is None and new.status == "current":
            self._done.setdefault("added", {})[new.id] = None
        elif old and old.status == "current" != new.status:
            self._retired.append(old)

    def summary(self) -> Remembered:
        done: dict[str, Any] = {kind: tuple(ids) for kind, ids in self._done.items()}
        return Remembered(memory=self._memory.name, **done)

    def write(self) -> None:
        pipe, key = self.pipe, self._memory.key
        pipe.multi()
        for old in self._retired:
            pipe.hdel(key("wordings"), wording(old.claim))
            for term in set(indexed(old)):
                pipe.zrem(key("term", term), old.id)
        postings: dict[str, dict[str, int]] = {}
        for name in self._done.get("added", ()):
            words = indexed(self._changed[name])
            pipe.hset(key("wordings"), wording(self._changed[name].claim), name)
            for term in words:
                postings.setdefault(term, {})[name] = len(words)
        for term, members in postings.items():
            pipe.zadd(key("term", term), members)
        if self._changed:
            rows = {name: each.model_dump_json(exclude_defaults=True) for name, each in self._changed.items()}
            pipe.hset(key("conclusions"), mapping=rows)


def _leads_to(earlier: Sequence[Conclusion], later: Sequence[Conclusion]) -> bool:
    return len(earlier) <= len(later) and all(
        old
        == new.but(changes=new.changes[: len(old.changes)], supersedes=new.supersedes[: len(old.supersedes)])
        for old, new in zip(earlier, later, strict=False)
    )


def _new_origins(here: Sequence[Conclusion], copy: Sequence[Conclusion]) -> set[str]:
    """The sources that are new in the copy, or that the copy says a user named while here none did."""

    def cited(conclusions: Sequence[Conclusion]) -> set[tuple[str, bool]]:
        changes = (change.statement for each in conclusions for change in each.changes)
        return {(said.origin, said.found) for said in (*conclusions, *changes) if said}

    known = cited(here)
    return {origin for origin, _ in cited(copy) - known if (origin, False) not in known}


def _parsed(row: bytes) -> Conclusion:
    try:
        return Conclusion.model_validate_json(row)
    except ValidationError:
        raise EngineError(
            "A conclusion in memory cannot be read. A newer Probe Engine wrote it, or it is damaged."
        ) from None
