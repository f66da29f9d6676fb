"""The coding agents that can call our hooks, which the code calls hosts.

Each has its own place for its settings, and its own names for events and tools.
"""

import os

MODEL_CALL_VARIABLE = "PROBE_ENGINE_MODEL_CALL"


def is_model_call() -> bool:
    """Whether the engine itself started this agent, to answer as its model. Our hooks then do nothing."""
    return os.environ.get(MODEL_CALL_VARIABLE) == "1"


class Host:
    def __init__(
        self,
        *,
        settings: str,
        skills: str,
        on_prompt: str,
        before_tool: str,
        after_tool: tuple[str, ...],
        on_stop: str,
        edit_tools: dict[str, str],
        shell_tools: tuple[str, ...],
        patch_tool: str | None = None,
        own_notes: str | None = None,
        timeout_units_per_second: int = 1,
        fail_closed: dict[str, str] | None = None,
        after_installing: str,
    ) -> None:
        self.settings = settings
        self.skills = skills
        self.on_prompt = on_prompt
        self.before_tool = before_tool
        self.after_tool = after_tool
        """A host may have one event for a call that succeeded, and another for one that failed."""
        self.on_stop = on_stop
        self.edit_tools = edit_tools
        """Each tool that edits one file, with the argument that names the file."""
        self.shell_tools = shell_tools
        self.patch_tool = patch_tool
        self.own_notes = own_notes
        """A pattern for the paths of the host's own plans and memories, from the home directory."""
        self.timeout_units_per_second = timeout_units_per_second
        self.fail_closed = fail_closed or {}
        """The settings that make the host deny a call when the gate crashes or times out."""
        self.after_installing = after_installing
        """What the user must do before the host runs a new hook."""

    @property
    def writing_tools(self) -> list[str]:
        return [*self.edit_tools, *filter(None, [self.patch_tool]), *self.shell_tools]


HOSTS = {
    "claude": Host(
        settings=".claude/settings.json",
        skills=".claude/skills",
        on_prompt="UserPromptSubmit",
        before_tool="PreToolUse",
        after_tool=("PostToolUse", "PostToolUseFailure"),
        on_stop="Stop",
        edit_tools={
            **dict.fromkeys(("Write", "Edit", "MultiEdit"), "file_path"),
            "NotebookEdit": "notebook_path",
        },
        shell_tools=("Bash", "PowerShell", "Monitor"),
        own_notes=r"\.claude/(plans|projects/[^/]+/memory)/[^/]+\.md",
        fail_closed={"onFailure": "block"},
        after_installing="Start Claude Code again.",
    ),
    "codex": Host(
        settings=".codex/hooks.json",
        skills=".agents/skills",
        on_prompt="UserPromptSubmit",
        before_tool="PreToolUse",
        after_tool=("PostToolUse",),
        on_stop="Stop",
        edit_tools={},
        shell_tools=("Bash",),
        patch_tool="apply_patch",
        after_installing="In Codex, trust the project, and then each new hook under /hooks. Until then, "
        "Codex skips them.",
    ),
    "gemini": Host(
        settings=".gemini/settings.json",
        skills=".gemini/skills",
        on_prompt="BeforeAgent",
        before_tool="BeforeTool",
        after_tool=("AfterTool",),
        on_stop="AfterAgent",
        edit_tools=dict.fromkeys(("write_file", "replace"), "file_path"),
        shell_tools=("run_shell_command",),
        own_notes=r"\.gemini/tmp/([^/]+/){1,2}(plans|memory)/[^/]+\.md",
        timeout_units_per_second=1000,
        after_installing="Start Gemini CLI again, and trust the folder if it asks.",
    ),
}
