"""Codex CLI as the model.

Codex has no switch for "no tools". Some of its tools come with a feature, some with the entry for the model
in its catalogue, and some with the user's configuration, so all three are dealt with here.
"""

import glob
import json
import os
import re
import tomllib
from pathlib import Path
from typing import Any

from engine.llm.apis.protocol import Json, ModelAnswer, text_of
from engine.llm.clis.process import CliLauncher
from engine.llm.clis.protocol import CliFailure, CliQuestion
from engine.llm.faults import dig, json_or_none

_ARGUMENTS = (
    "exec",
    "--json",
    "--ephemeral",
    "--skip-git-repo-check",
    "--ignore-user-config",
    "--ignore-rules",
    "--sandbox=read-only",
)

_CONFIGURATION: Json = {
    "approval_policy": "never",
    "web_search": "disabled",
    "tools.experimental_request_user_input.enabled": False,
    "project_doc_max_bytes": 0,
    "skills.include_instructions": False,
    "skills.bundled.enabled": False,
    "include_permissions_instructions": False,
    "include_environment_context": False,
    "analytics.enabled": False,
}

_MODEL_WITHOUT_TOOLS: Json = {
    "shell_type": "disabled",
    "tool_mode": None,
    "apply_patch_tool_type": None,
    "multi_agent_version": None,
    "supports_search_tool": False,
    "experimental_supported_tools": [],
}

_CONNECTION_KEYS = (
    "model",
    "model_reasoning_effort",
    "model_provider",
    "openai_base_url",
    "chatgpt_base_url",
    "cli_auth_credentials_store",
    "forced_login_method",
    "forced_chatgpt_workspace_id",
)
"""What is kept of the user's configuration: which model answers, where it is, and how to sign in."""

# A key would be billed in place of the user's plan, and the URL is the engine's setting for another server.
_WITHHELD_VARIABLES = ("CODEX_API_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL")

_CONNECTION_FEATURE = re.compile(r"auth_storage|proxy")
"""The features that are left as the user has them, since signing in or connecting may depend on them."""


class Codex:
    title = "Codex CLI"
    program = "codex"
    login_command = "codex login"
    how_to_install = "Install it with `npm install -g @openai/codex`."

    def ask(self, question: CliQuestion, launcher: CliLauncher) -> tuple[ModelAnswer, Any]:
        home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
        connection, env = _connection(home / "config.toml")
        uses_sign_in = connection.get("model_provider", "openai") == "openai"
        # Without this check, the program would send the prompt anyway, and retry for a long time.
        if uses_sign_in and (status := launcher.run(["login", "status"], env)).exit_code:
            raise CliFailure(status.last_words)
        chosen = {"model": question.model, "model_reasoning_effort": question.reasoning_effort}
        configuration = {
            **connection,
            **{key: value for key, value in chosen.items() if value},
            **_CONFIGURATION,
            "model_catalog_json": launcher.save("models.json", _catalogue_without_tools(launcher, env)),
            "model_instructions_file": launcher.save("system.txt", question.system),
            "skills.config": [{"path": path, "enabled": False} for path in _skills(home)],
        }
        arguments = [
            *_ARGUMENTS,
            *_feature_switches(launcher, env),
            *(f"--config={key}={_toml(value)}" for key, value in configuration.items()),
            f"--output-schema={launcher.save('schema.json', json.dumps(question.schema))}",
            "-",
        ]
        finished = launcher.run(arguments, env, question.prompt)

        text = ""
        for event in map(json_or_none, finished.output.split("\n")):
            if dig(event, "item", "type") == "agent_message":
                text = text_of(dig(event, "item", "text"))
            elif dig(event, "type") == "turn.completed":
                return ModelAnswer(text), event.get("usage")
            elif dig(event, "type") == "turn.failed":
                if "max_output_tokens" in (words := text_of(dig(event, "error", "message"))):
                    return ModelAnswer(text or "(cut off)", cut_off=True), None
                raise CliFailure(words)
        raise CliFailure(finished.last_words)


def _connection(file: Path) -> tuple[Json, dict[str, str]]:
    """The configuration and the environment with which Codex reaches the same server as it usually does."""
    try:
        saved = tomllib.loads(file.read_text(encoding="utf-8-sig")) if file.exists() else {}
    except ValueError as error:
        raise CliFailure(f"{file} cannot be read: {error}") from None
    saved |= dig(saved, "profiles", saved.get("profile", "")) or {}
    kept = {key: saved[key] for key in _CONNECTION_KEYS if key in saved}
    env = {name: value for name, value in os.environ.items() if name not in _WITHHELD_VARIABLES}
    if provider := dig(saved, "model_providers", name := saved.get("model_provider", "")):
        if (variable := provider.get("env_key", "")) in os.environ:
            env[variable] = os.environ[variable]
        # Other users can see a program's arguments, so what may be secret goes through the environment.
        if token := provider.pop("experimental_bearer_token", None):
            env[provider.setdefault("env_key", "PROBE_ENGINE_CODEX_TOKEN")] = token
        for number, (header, value) in enumerate(provider.pop("http_headers", {}).items()):
            env[variable := f"PROBE_ENGINE_CODEX_HEADER_{number}"] = value
            provider.setdefault("env_http_headers", {}).setdefault(header, variable)
        kept["model_providers"] = {name: provider}
    return kept, env


def _feature_switches(launcher: CliLauncher, env: dict[str, str]) -> list[str]:
    """Switch off every feature that Codex lists, so that a tool which a later version adds is off as well."""
    listing = launcher.run(["features", "list"], env)
    features = re.findall(r"^(\w+) +(.*?) +(true|false)$", listing.output, re.MULTILINE)
    if not features:
        raise CliFailure(listing.last_words)
    return [
        f"--enable={name}" if is_on == "true" and _CONNECTION_FEATURE.search(name) else f"--disable={name}"
        for name, stage, is_on in features
        if stage != "removed"
    ]


def _catalogue_without_tools(launcher: CliLauncher, env: dict[str, str]) -> str:
    listing = launcher.run(["debug", "models"], env)
    if not isinstance(models := dig(json_or_none(listing.output), "models"), list):
        raise CliFailure(listing.last_words)
    return json.dumps({"models": [model | _MODEL_WITHOUT_TOOLS for model in models]})


def _skills(home: Path) -> list[str]:
    """Codex adds a skill to any prompt that has `$its-name`, as a shell script under review may."""
    folders = (home / "skills", Path.home() / ".agents/skills", Path("/etc/codex/skills"))
    # Unlike pathlib, the glob module follows links, as Codex does.
    patterns = (f"{glob.escape(str(folder))}/**/SKILL.md" for folder in folders)
    return [path for pattern in patterns for path in glob.glob(pattern, recursive=True)]  # noqa: PTH207


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
