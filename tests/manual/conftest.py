from tests.cli.conftest import on
from tests.e2e.conftest import example, nothing_left_running

__all__ = ["example", "nothing_left_running", "on"]
