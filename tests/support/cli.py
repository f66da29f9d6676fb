"""The real `engine` command, with its real server and workers."""

import json
import os
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import BytesIO, TextIOWrapper
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from engine.cli import main
from engine.wiring import Wiring
from states.probe.known_claims import try_known_claims
from workers.in_process import run_to_rest

WIRING = Wiring(run_to_rest, try_known_claims)
ROOT = Path(__file__).parents[2]
PROGRAM = Path(sys.executable).with_name("engine")


def engine(*arguments, code=0, cwd=None, env=(), program=PROGRAM):
    done = subprocess.run(
        [program, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **dict(env)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert done.returncode == code, done.stdout + done.stderr
    return done


def here(*arguments, code=0):
    """The same in this process, which saves a second where nothing depends on having one's own."""
    out, err = (TextIOWrapper(BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with (
        patch("sys.argv", ["engine", *map(str, arguments)]),
        redirect_stdout(out),
        redirect_stderr(err),
        pytest.raises(SystemExit) as ending,
    ):
        main(WIRING)
    done = SimpleNamespace(stdout=out.buffer.getvalue().decode(), stderr=err.buffer.getvalue().decode())
    done.code = ending.value.code
    assert code in (None, done.code), done.stdout + done.stderr
    return done


def playing(script):
    """An `answer` for ModelServer that gives a script's replies in the order in which they are written."""
    replies = (json.loads(line)["reply"] for line in script.read_text().splitlines())
    return lambda _: next(replies)


def model_at(server):
    return {"OPENAI_BASE_URL": server.url, "ENGINE_MODEL": "test-model"}
