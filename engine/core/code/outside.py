"""An outside coding agent that takes the executor's place."""

import shlex
from typing import Literal, NamedTuple, Self

from pydantic import Field, model_validator

from engine.core.frozen import Frozen, short_form
from engine.core.task import Access

PresetName = Literal["mini-swe-agent", "aider", "claude", "codex"]


class Preset(NamedTuple):
    command: str
    """The user's `args` take the place of `{args}`."""
    own_files: tuple[str, ...] = ()
    """What the agent leaves in a repository for its own use."""


# Each runs unattended. It may skip its own questions because it is inside the engine's sandbox.
PRESETS: dict[PresetName, Preset] = {
    "mini-swe-agent": Preset(
        # Else it asks its first-run questions, and stops at a model whose price it does not know.
        "MSWEA_CONFIGURED=true MSWEA_COST_TRACKING=ignore_errors "
        'mini -y --exit-immediately {args} -t "$(cat "$ENGINE_PACK")" </dev/null',
        ("*.traj.json",),
    ),
    "aider": Preset(
        "aider --yes-always --no-auto-commits --no-dirty-commits --no-gitignore --no-check-update "
        "--no-show-release-notes --no-show-model-warnings --no-analytics --no-detect-urls --no-pretty "
        '{args} --message-file "$ENGINE_PACK" -- "$@" </dev/null',
        ("**/.aider*",),
    ),
    "claude": Preset(
        # The project may have our own hook, which would find no pass in the sandbox.
        """claude --print --settings '{"disableAllHooks": true}' --allowedTools Bash """
        "--permission-mode acceptEdits {args}",
        (".claude/settings.local.json",),
    ),
    "codex": Preset("codex exec --skip-git-repo-check --ephemeral --sandbox danger-full-access {args} -"),
}


class OutsideExecutor(Frozen):
    preset: PresetName | None = None
    args: str = Field(default="", description="More arguments for the preset's program, such as its model.")
    command: str | None = Field(default=None, description="A shell command, in place of a preset.")
    access: Access = Access()
    minutes: float = Field(default=20, gt=0, description="Time for one attempt at a unit.")
    ignore: tuple[str, ...] = Field(default=(), description="Globs for new files that are not its work.")

    _from_name = short_form("preset")

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if bool(self.preset) == bool(self.command):
            raise ValueError(f"set either a command or a preset: {', '.join(PRESETS)}")
        if self.command and self.args:
            raise ValueError("args go with a preset; put them in the command itself")
        if self.preset and not self.access.network:
            raise ValueError(
                f"{self.preset} must reach its model, and only you can grant that. Below `executor:`, write "
                f"`preset: {self.preset}` and `access: {{network: true, env: [THE_NAME_OF_ITS_KEY]}}`"
            )
        if not all(name.isascii() and name.isidentifier() for name in self.access.env):
            raise ValueError("access.env takes the names of variables, with no $ and no value")
        try:
            shlex.split(self.args)
        except ValueError:
            raise ValueError("args has a quote that is never closed") from None
        return self

    @property
    def shell_line(self) -> str:
        if self.preset:
            return PRESETS[self.preset].command.replace("{args}", shlex.join(shlex.split(self.args)))
        return self.command or ""

    @property
    def own_files(self) -> tuple[str, ...]:
        """Every preset's, since a command may well call the same program."""
        return (*(glob for preset in PRESETS.values() for glob in preset.own_files), *self.ignore)
