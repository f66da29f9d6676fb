import subprocess
import sys

import pytest

from tests.support.cli import ROOT

SCRIPT = """
import signal, sys
from probe_engine_launcher import main

signal.signal(signal.SIGINT, signal.default_int_handler)

def plainly(*_):
    signal.raise_signal(signal.SIGINT)

def as_another_error():
    try:
        plainly()
    except KeyboardInterrupt:
        pass
    raise ImportError("a compiled module's own words")

def in_a_finalizer():
    type("Dying", (), {"__del__": plainly})()

how, sys.argv = globals()[sys.argv[1]], ["engine", "--version"]
sys.addaudithook(lambda event, facts: event == "import" and facts[0] == "engine.errors" and how())
main()
"""


@pytest.mark.parametrize("how", ["plainly", "as_another_error", "in_a_finalizer"])
def test_ctrl_c_during_the_imports_ends_the_command_without_a_traceback(how):
    done = subprocess.run([sys.executable, "-c", SCRIPT, how], cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (130, "", "")
