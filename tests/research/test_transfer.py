"""Memories through `engine export` and `engine import`."""

from types import SimpleNamespace

import fakeredis
import pytest
from typer.testing import CliRunner

import engine
from engine.cli.app import app
from engine.core.research.conclusions import Lesson, Statement
from engine.errors import InputError
from engine.research.memory import Memory, names
from engine.research.recall import recall
from engine.store.runs import Store
from tests.support.research import lesson


@pytest.fixture
def carry(tmp_path, monkeypatch):
    def command(memory, *words):
        client = SimpleNamespace(store=Store(memory.link.redis), runs=list)
        monkeypatch.setattr(engine, "Client", lambda: client, raising=False)
        return CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False).output

    def between(source, target, *named, edit=str):
        command(source, "export", file := tmp_path / "all.jsonl", *named)
        file.write_text(edit(file.read_text()))
        return command(target, "import", file)

    return between


@pytest.fixture
def homes():
    here, there = (Memory(fakeredis.FakeRedis(server=fakeredis.FakeServer()), "m") for _ in range(2))
    here.learn("a", [lesson("The port is 80."), lesson("标志是蓝色的。")])
    return here, there


def held(memory):
    redis = memory.link.redis
    read = {b"hash": redis.hgetall, b"set": redis.smembers, b"zset": lambda key: redis.zrange(key, 0, -1)}
    keys = set(redis.keys("engine:memor*")) - {memory.key("foreign").encode()}
    return {key: read[redis.type(key)](key) for key in keys}


def test_a_memory_arrives_whole_and_a_later_export_brings_it_up_to_date(homes, carry):
    here, there = homes
    carry(here, there)
    here.learn("b", [lesson("The port is 443.", supersedes=[("C1", "It moved.")]), lesson("A joke.")])
    here.retract("C4")
    for _ in range(2):
        carry(here, there)
        assert held(there) == held(here)
    assert [each.id for each in recall(there, ["port"])[0]] == ["C3"]


def test_an_older_export_undoes_nothing(homes, carry):
    here, there = homes
    carry(here, there)
    there.retract("C1")
    before = held(there)
    carry(here, there)
    assert held(there) == before


def test_memories_that_have_parted_are_kept_side_by_side(homes, carry):
    here, there = homes
    there.learn("z", [lesson("Something else.")])
    for _ in range(2):
        assert "as m-2" in carry(here, there)
    assert names(there.link.redis) == ["m", "m-2"] and there.size() == 1
    assert list(Memory(there.link.redis, "m-2")) == list(here)


def test_only_a_named_memory_is_exported_and_a_damaged_one_stores_nothing(homes, carry):
    here, there = homes
    Memory(here.link.redis, "other").learn("c", [lesson("Private.")])
    with pytest.raises(InputError, match="Nothing was imported"):
        carry(here, there, edit=lambda text: text.replace('"id":"C2"', '"id":"C9"'))
    assert not held(there)
    carry(here, there, "--memory", "m")
    assert names(there.link.redis) == ["m"]


def test_an_import_makes_foreign_only_what_it_adds_to_the_sources_named_here(homes, carry):
    def cite(memory, run, **found):
        said = (
            Statement(claim=run + at, source=at, origin=at, quote=run, found=how) for at, how in found.items()
        )
        memory.learn(run, [Lesson(statement=each) for each in said])

    here, there = homes
    cite(here, "b", named=False, found=True, promoted=True)
    assert "It cites 4 sources that will not be read" in carry(here, there)
    cite(there, "c", named=True, found=True, promoted=False, new=True)
    carry(there, here)
    assert here.foreign() == {"promoted", "new"}
    here.trust(["new"])
    carry(there, here)
    assert here.foreign() == {"promoted"}
