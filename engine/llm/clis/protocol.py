"""What the engine needs of a command line program that answers as the model."""

from typing import Any, NamedTuple, Protocol

from engine.llm.apis.protocol import Json, ModelAnswer
from engine.llm.clis.process import CliLauncher


class CliQuestion(NamedTuple):
    system: str
    prompt: str
    schema: Json
    model: str | None
    """None leaves the choice to the program."""
    reasoning_effort: str | None
    output_tokens: int


class CliFailure(Exception):
    """The program gave no answer. The message is in the program's own words."""


class ModelCli(Protocol):
    title: str
    program: str
    login_command: str
    how_to_install: str

    def ask(self, question: CliQuestion, launcher: CliLauncher) -> tuple[ModelAnswer, Any]:
        """The answer, and the token counts as the program reports them."""
