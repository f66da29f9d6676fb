"""The process that `engine probe` turns into. The command line may not import the states itself."""

import io
import json
import sys
from collections.abc import Sequence

from engine.cards.probe import Order, conduct
from engine.cards.verdict import EXIT_CODES, as_data, as_text, as_yaml
from engine.cli.output import out, say
from engine.errors import EngineError, Halt, InputError
from states.probe.standalone import probe


def main(arguments: Sequence[str]) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(run(Order.model_validate(json.loads(arguments[0]))))


def run(order: Order) -> int:
    try:
        verdict = conduct(order, probe)
    except EngineError as error:
        say(f"error: {error}")
        return 2 if isinstance(error, InputError) else 1
    except Halt as stop:
        say(f"The probe could not finish, so nothing has passed. {stop}")
        if order.format != "text":
            _print({"status": "blocked", "reason": str(stop), "probe_ledger": None}, order)
        return EXIT_CODES["blocked"]
    except KeyboardInterrupt:
        return 130
    if order.format == "text":
        out(as_text(verdict))
    else:
        _print(as_data(verdict), order)
    if verdict.status == "passed" and not (verdict.may_write or order.diff):
        say("This gives the hook no pass. For one, the card must hold its requirements and write_scope.")
    return EXIT_CODES[verdict.status]


def _print(data: dict[str, object], order: Order) -> None:
    out(json.dumps(data) if order.format == "json" else as_yaml(data).rstrip("\n"))
