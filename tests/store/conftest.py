import fakeredis
import pytest

from engine.processes import pools
from engine.settings import load_settings
from engine.store.runs import Store, open_store


@pytest.fixture(scope="session")
def real_store(tmp_path_factory):
    settings = load_settings({"ENGINE_HOME": str(tmp_path_factory.mktemp("store"))})
    yield open_store(settings)
    pools.stop(settings)


@pytest.fixture(params=["fakeredis", "server"])
def store(request):
    if request.param == "fakeredis":
        return Store(fakeredis.FakeRedis(server=fakeredis.FakeServer()))
    real = request.getfixturevalue("real_store")
    real.redis.flushall()
    return Store(real.redis, outside=False)


@pytest.fixture
def private(tmp_path):
    """The settings of a home of its own."""
    settings = load_settings({"ENGINE_HOME": str(tmp_path / "private")})
    yield settings
    pools.stop(settings)
