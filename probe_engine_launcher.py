"""Starts the product's processes with its own packages on the import path.

`engine`, `states` and `workers` are common names. A user's repository may have its own, in the working
directory or on PYTHONPATH, so every process enters through this module, whose name is ours alone.
"""

import gc
import os
import sys

TYPE_CHECKING = False  # Importing `typing` would slow the pre-write hook.
if TYPE_CHECKING:
    from typing import Any

# os.path, not pathlib: the pre-write hook starts here, and its start-up time is on the user's critical path.
_ROOT = os.path.dirname(os.path.realpath(__file__))  # noqa: PTH120
_PACKAGES = ("engine", "states", "workers")
_HOSTS = ("claude", "codex", "gemini")
_INTERRUPTED = 130
_interrupts: list[int] = []


def _shadows_us(folder: str) -> bool:
    folder = os.path.realpath(folder)
    names = (name + suffix for name in _PACKAGES for suffix in ("", ".py"))
    return folder != _ROOT and any(os.path.exists(f"{folder}/{name}") for name in names)  # noqa: PTH110


def _claim_import_path() -> None:
    try:
        os.getcwd()  # noqa: PTH109
    except FileNotFoundError:
        print("error: the working directory no longer exists.", file=sys.stderr)
        sys.exit(2)
    users = {"", *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))}
    users = {os.path.realpath(folder) for folder in users}
    sys.path[:] = [p for p in sys.path if not (os.path.realpath(p) in users and _shadows_us(p))]
    if _ROOT not in map(os.path.realpath, sys.path):
        sys.path.append(_ROOT)


def _enter(module: str, *arguments: object) -> None:
    gc.set_threshold(200_000)  # Imports make many objects and no garbage.
    # We use no plugin of pydantic's, and searching for them is slow.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    try:
        __import__(module, fromlist=["main"]).main(*arguments)
    finally:
        gc.freeze()  # Nor need they be taken apart at exit.


def main() -> None:
    """The `engine` command."""
    _claim_import_path()
    if len(sys.argv) == 3 and sys.argv[1] == "hook" and sys.argv[2] in _HOSTS:
        # An agent waits for the hooks at each tool call, so they go round the command line's imports.
        from engine.hook import judge

        sys.exit(judge.main(sys.argv[2]))
    if sys.argv[1:3] == ["hook", "review"] and sys.argv[3:] and sys.argv[3] in _HOSTS:
        from engine.review_hook import events

        events.main(sys.argv[3], sys.argv[4:])
        return
    try:
        _notice_interrupts()
        from engine.wiring import Wiring

        _enter("engine.cli", Wiring(_run_to_rest, _try_known_claims))
    except SystemExit:
        raise
    except BaseException as error:
        # An import or a compiled library may turn the interrupt into any other error.
        if not (_interrupts or isinstance(error, KeyboardInterrupt)):
            raise
        sys.exit(_INTERRUPTED)


def _notice_interrupts() -> None:
    import signal

    def on_interrupt(number: int, _frame: object) -> None:
        _interrupts.append(number)
        raise KeyboardInterrupt

    def on_unraisable(lost: "sys.UnraisableHookArgs") -> None:
        if isinstance(lost.exc_value, KeyboardInterrupt):  # As in a finalizer, where Python would go on.
            os._exit(_INTERRUPTED)
        sys.__unraisablehook__(lost)

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # A background job ignores it.
        signal.signal(signal.SIGINT, on_interrupt)
    sys.unraisablehook = on_unraisable


# What `engine` needs of the packages above it. Most commands need neither, so each is imported when called.


def _run_to_rest(*arguments: "Any") -> "Any":
    from workers.in_process import run_to_rest

    return run_to_rest(*arguments)


def _try_known_claims(*arguments: "Any") -> "Any":
    from states.probe.known_claims import try_known_claims

    return try_known_claims(*arguments)


if __name__ == "__main__":
    # `engine.processes.launch` asks for a role, so that the engine names no module above it.
    roles = {
        "supervisor": "workers.supervisor",
        "server": "workers.server_monitor",
        "worker": "workers.spawned",
    }
    _claim_import_path()
    _enter(roles[sys.argv[1]], sys.argv[2:])
