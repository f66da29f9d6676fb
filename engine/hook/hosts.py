"""The agents that can call the hook: where each keeps its settings, and what it calls its tools."""


class Host:
    def __init__(
        self,
        *,
        settings: str,
        skills: str,
        event: str,
        edits: dict[str, str],
        shells: tuple[str, ...],
        patch: str | None = None,
        notes: str | None = None,
        options: dict[str, object],
        then: str,
    ) -> None:
        self.settings = settings
        self.skills = skills
        self.event = event
        self.edits = edits
        """Each editing tool, with the argument that names its file."""
        self.shells = shells
        self.patch = patch
        self.notes = notes
        """A pattern for the host's own plans and memories, from the home directory."""
        self.options = options
        """Of the hook's entry in the settings."""
        self.then = then
        """What the user must do before the host runs a new hook."""

    @property
    def tools(self) -> list[str]:
        return [*self.edits, *filter(None, [self.patch]), *self.shells]


HOSTS = {
    "claude": Host(
        settings=".claude/settings.json",
        skills=".claude/skills",
        event="PreToolUse",
        edits={**dict.fromkeys(("Write", "Edit", "MultiEdit"), "file_path"), "NotebookEdit": "notebook_path"},
        shells=("Bash", "PowerShell", "Monitor"),
        notes=r"\.claude/(plans|projects/[^/]+/memory)/[^/]+\.md",
        options={"timeout": 30, "onFailure": "block"},
        then="Start Claude Code again.",
    ),
    "codex": Host(
        settings=".codex/hooks.json",
        skills=".agents/skills",
        event="PreToolUse",
        edits={},
        shells=("Bash",),
        patch="apply_patch",
        options={"timeout": 30},
        then="Trust the project, and then the hook under /hooks. Until then Codex skips it.",
    ),
    "gemini": Host(
        settings=".gemini/settings.json",
        skills=".gemini/skills",
        event="BeforeTool",
        edits=dict.fromkeys(("write_file", "replace"), "file_path"),
        shells=("run_shell_command",),
        notes=r"\.gemini/tmp/([^/]+/){1,2}(plans|memory)/[^/]+\.md",
        options={"timeout": 30_000},
        then="Start Gemini CLI again, and trust the folder if it asks.",
    ),
}
