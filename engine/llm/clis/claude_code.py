"""Claude Code as the model."""

import json
import os
from typing import Any

from engine.llm.apis.protocol import ModelAnswer, text_of
from engine.llm.clis.process import CliLauncher
from engine.llm.clis.protocol import CliFailure, CliQuestion
from engine.llm.faults import dig, json_or_none

_ARGUMENTS = (
    "--print",
    "--output-format=json",
    "--no-session-persistence",
    "--tools=",
    "--strict-mcp-config",
    "--disable-slash-commands",
    # The user's settings are read, since they may name a company's gateway and how to sign in to it. Safe
    # mode leaves out their hooks, plugins, skills and CLAUDE.md.
    "--setting-sources=user",
    "--safe-mode",
)

_WITHHELD_VARIABLES = (
    # With a key in its environment, the program would bill that key in place of the user's plan.
    "ANTHROPIC_API_KEY",
    # These describe the Claude Code that started the engine, if one did.
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_PROJECT_DIR",
)


class ClaudeCode:
    title = "Claude Code"
    program = "claude"
    login_command = "claude auth login"
    how_to_install = "Install it with `npm install -g @anthropic-ai/claude-code`."

    def ask(self, question: CliQuestion, launcher: CliLauncher) -> tuple[ModelAnswer, Any]:
        variables = {
            # Even with no tools, the program sends the file that `@/some/path` in a prompt names. Our prompts
            # quote code that other people wrote.
            "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS": str(question.output_tokens),
        }
        arguments = [
            *_ARGUMENTS,
            # The variables are given here too, because those in the user's settings beat the environment.
            f"--settings={json.dumps({'disableAllHooks': True, 'env': variables})}",
            f"--system-prompt-file={launcher.save('system.txt', question.system)}",
        ]
        if question.model:
            arguments.append(f"--model={question.model}")
        if question.reasoning_effort:
            arguments.append(f"--effort={question.reasoning_effort}")
        env = {name: value for name, value in os.environ.items() if name not in _WITHHELD_VARIABLES}
        finished = launcher.run(arguments, env | variables, question.prompt)

        result = json_or_none(finished.output)
        # With `verbose` in the user's settings, the program prints a list that ends in the result.
        result = dig(result, -1) if isinstance(result, list) else result
        if dig(result, "type") != "result":
            raise CliFailure(finished.last_words)
        text, usage = text_of(result.get("result")), result.get("usage")
        if result.get("stop_reason") == "refusal":
            return ModelAnswer("", withheld="refusal"), usage
        if result.get("is_error") and "output token maximum" in text:
            return ModelAnswer("(cut off)", cut_off=True), usage
        if result.get("is_error"):
            raise CliFailure(text or str(result.get("errors") or finished.last_words))
        # When a reply reaches the limit, the program asks for the rest, and then reports only that rest.
        return ModelAnswer(text, cut_off=result.get("num_turns", 1) > 1), usage
