"""Work that starts on the free cores before a step asks for it."""

import threading

import pytest

from states.head_start import HeadStart


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr("states.head_start.cores", lambda: 2)
    head_start = HeadStart()
    yield head_start
    head_start.close()


def test_one_core_is_kept_for_the_step_until_it_waits(two_cores):
    second_began = threading.Event()
    two_cores.start("first", lambda: second_began.wait(30))
    two_cores.start("second", second_began.set)
    assert not second_began.wait(0.05)
    assert two_cores.wait_for(two_cores.take("first")) is True


def test_work_that_has_not_begun_is_left_to_whoever_asks(two_cores):
    may_end, done = threading.Event(), []
    two_cores.start("first", lambda: may_end.wait(30))
    two_cores.start("second", lambda: done.append("early"))
    assert two_cores.take("second") is None
    may_end.set()
    two_cores.close()
    assert done == []


def test_an_error_reaches_the_step_when_it_asks(two_cores):
    two_cores.start("fails", lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        two_cores.wait_for(two_cores.take("fails"))
