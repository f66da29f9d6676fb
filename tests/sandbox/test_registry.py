from typing import get_args

from engine.core import events
from engine.sandbox import SANDBOXES


def test_every_sandbox_that_a_run_can_name_is_registered():
    assert set(SANDBOXES) == set(get_args(events.Sandbox))
