import pytest

from tests.workspace.bench import Bench


@pytest.fixture
def bench(tmp_path, monkeypatch):
    """A user with a home directory of the test's own, and an empty project."""
    user = tmp_path / "user"
    user.mkdir()
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return Bench(user)


@pytest.fixture(params=["overlay", "copy", "none"])
def anywhere(request, bench, monkeypatch):
    """The bench, once for each way in which commands can run."""
    if request.param == "none":
        bench.sandbox = "none"
    elif request.param == "copy":
        monkeypatch.setattr("engine.sandbox.bubblewrap.Bubblewrap.can_overlay", lambda *_: False)
    elif request.param == "container":
        bench.image, env = request.getfixturevalue("image")
        bench.start_seconds = 8
        for name, value in env.items():
            monkeypatch.setenv(name, value)
    return bench
