from tests.workspace.conftest import anywhere, bench  # noqa: F401
