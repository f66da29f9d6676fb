"""A coding agent's command line program as the model, for people who have a subscription and no API key.

The program is used only to pass a prompt to its model. It runs once for each call, in an empty folder, with
its tools and hooks switched off. It signs in and retries by itself.
"""

import re
import tempfile
import threading
import time
from pathlib import Path

from engine.causes import Cause
from engine.core.chat import Cli, Message, Profile, Request, Usage
from engine.errors import Halt
from engine.llm.apis.protocol import ModelAnswer
from engine.llm.call import quotable, settings_to_check
from engine.llm.clis.claude_code import ClaudeCode
from engine.llm.clis.codex import Codex
from engine.llm.clis.process import CliLauncher, find_program
from engine.llm.clis.protocol import CliFailure, CliQuestion, ModelCli
from engine.llm.cost import usage_of
from engine.llm.faults import on_one_line
from engine.settings import Settings

__all__ = ["CLIS", "ask_cli", "find_program"]

CLIS: dict[Cli, ModelCli] = {"claude-code": ClaudeCode(), "codex": Codex()}

_CAUSES = {
    Cause.CLI_SIGNED_OUT: r"not logged in|/login|(log|sign) ?in again|failed to authenticate|\b401\b",
    Cause.CLI_ALLOWANCE_SPENT: (
        r"(hit|reached) your .{0,30}limit|usage limit reached|out of .{0,20}(usage|credits)"
        r"|credit balance|quota exceeded"
    ),
    Cause.PROVIDER_OVERFLOW: r"prompt is too long|context window",
    Cause.PROVIDER_FILTERED: r"safeguards flagged|usage polic|content[_ ]filter",
    Cause.PROVIDER_THROTTLED: r"\b429\b|limiting requests|rate limit",
    Cause.PROVIDER_BUSY: r"overloaded|high demand|at capacity|(status|error):? 5\d\d\b",
}
"""Neither program gives a code for every failure, so its words choose the remedy that is added to them."""

_NO_SYSTEM_PROMPT = "Answer the user's message."


def ask_cli(
    settings: Settings, request: Request, profile: Profile, stop: threading.Event
) -> tuple[ModelAnswer, Usage]:
    assert profile.cli
    cli = CLIS[profile.cli]
    system = [message.text for message in request.messages if message.speaker == "system"]
    question = CliQuestion(
        system="\n\n".join(system) or _NO_SYSTEM_PROMPT,
        prompt=_transcript([message for message in request.messages if message.speaker != "system"]),
        schema=request.json_schema,
        model=profile.model.partition(":")[2].strip() or None,
        reasoning_effort=profile.reasoning_effort,
        output_tokens=profile.output_tokens,
    )
    try:
        with tempfile.TemporaryDirectory(prefix="probe-engine-model-") as scratch:
            launcher = CliLauncher(cli.program, Path(scratch), time.monotonic() + settings.call_seconds, stop)
            answer, reported = cli.ask(question, launcher)
    except TimeoutError:
        cause, what = Cause.PROVIDER_SLOW, f"gave no answer within {settings.call_seconds:g} seconds"
    except (CliFailure, OSError) as failure:
        words = on_one_line(str(failure))
        matching = (cause for cause, pattern in _CAUSES.items() if re.search(pattern, words, re.IGNORECASE))
        cause, what = next(matching, Cause.CLI_FAILED), f"failed: {quotable(settings, words)}"
    else:
        return answer, usage_of({"usage": reported}, request.messages, answer.text, profile, None)
    raise Halt(
        cause,
        what=f"The {request.role} model {profile.model} {what}",
        program=cli.program,
        login=cli.login_command,
        **settings_to_check(settings, request.role),
    )


def _transcript(turns: list[Message]) -> str:
    """A program takes one prompt, so the conversation is written out in it.

    The text never starts with the user's own words, where a leading slash would be read as a command.
    """
    parts = [f"<{turn.speaker}_message>\n{turn.text}\n</{turn.speaker}_message>" for turn in turns]
    opening = "This is the conversation so far. Write the assistant's next message, without the tags."
    return "\n\n".join([opening, *parts])
