"""The user's settings: the environment, over `ENGINE_HOME/settings.yaml`. A repository has no say in them."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, SecretStr

from engine.core.chat import Profile, Role
from engine.core.frozen import Frozen
from engine.errors import InputError
from engine.files.settings import (
    Provider,
    RoleSettings,
    SettingsFile,
    read_settings,
    valid_base_url,
    valid_redis_url,
)

OPENAI_URL = "https://api.openai.com/v1"
OPENAI_CONTEXT_TOKENS = 128_000
OTHER_CONTEXT_TOKENS = 32_768
LARGEST_DEFAULT_OUTPUT = 16_384
AUTHORITIES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


class Endpoint(Frozen):
    base_url: str
    key: SecretStr | None = None
    key_setting: str = "OPENAI_API_KEY"
    """Where the key came from, or should have, for messages."""


class Settings(SettingsFile):
    """The settings in force."""

    home: Path
    endpoints: dict[str, Endpoint] = Field(default_factory=dict)
    """Each key with the base URL that it was given with: under `env`, `file`, a role or a service."""

    @property
    def file(self) -> Path:
        return self.home / "settings.yaml"

    @property
    def embedding_model(self) -> str | None:
        return self.embeddings.model if self.embeddings and not self.embeddings.off else None

    def switched_off(self, role: Role) -> bool:
        chosen = self.roles.get(role)
        return role == "verifier" and (self.verifier == "none" or bool(chosen and chosen.off))

    def endpoint(self, purpose: Role | Literal["embeddings"]) -> Endpoint:
        own = self.endpoints.get(purpose)
        if own and own.key:
            return own
        url = own.base_url if own else self.base_url or OPENAI_URL
        given = [endpoint for endpoint in self.endpoints.values() if endpoint.base_url == url]
        return next((each for each in given if each.key), own or next(iter(given), Endpoint(base_url=url)))

    def profile(self, role: Role, default_model: str | None = None) -> Profile | None:
        """None when the role is switched off or has no model. `default_model` is the `--model` flag."""
        chosen = self.roles.get(role) or RoleSettings()
        model = chosen.model or default_model or self.model
        if model is None or self.switched_off(role):
            return None
        url = self.endpoint(role).base_url
        assumed = OPENAI_CONTEXT_TOKENS if url == OPENAI_URL else OTHER_CONTEXT_TOKENS
        context = chosen.context_tokens or self.context_tokens or assumed
        output = chosen.output_tokens or self.output_tokens or min(context // 4, LARGEST_DEFAULT_OUTPUT)
        same_server = url == (self.base_url or OPENAI_URL)
        # A price is that of one model at one provider. Any other's is unknown.
        is_default = model == self.model and same_server
        return Profile(
            model=model,
            context_tokens=context,
            output_tokens=min(output, context // 2),
            price=chosen.price or (self.price if is_default else None),
            api=chosen.api or (self.api if same_server else None) or "chat",
            temperature=self.temperature if chosen.temperature is None else chosen.temperature,
            reasoning_effort=chosen.reasoning_effort or self.reasoning_effort,
            extra_body=merged(self.extra_body if same_server else {}, chosen.extra_body),
        )


def merged(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    """Key by key, at every depth."""
    result = dict(under)
    for key, value in over.items():
        nested = isinstance(value, dict) and isinstance(under.get(key), dict)
        result[key] = merged(under[key], value) if nested else value
    return result


def load_settings(env: Mapping[str, str] = os.environ) -> Settings:
    given = {name: value.strip() for name, value in env.items() if value.strip()}
    home = _home(given)
    saved = read_settings(home / "settings.yaml")
    checked = {}
    for name, check in (("OPENAI_BASE_URL", valid_base_url), ("ENGINE_REDIS_URL", valid_redis_url)):
        try:
            checked[name] = check(given[name]) if name in given else None
        except ValueError as error:
            raise InputError(f"{name} {error}.") from None

    url = checked["OPENAI_BASE_URL"] or saved.base_url
    model = given.get("ENGINE_MODEL", saved.model)
    priced_as_saved = saved.model in (None, model) and saved.base_url in (None, url)
    in_force: dict[str, Any] = {
        "model": model,
        "base_url": url,
        "price": saved.price if priced_as_saved else None,
        "redis_url": checked["ENGINE_REDIS_URL"] or saved.redis_url,
        "image": given.get("ENGINE_IMAGE", saved.image),
    }
    endpoints = _endpoints(saved, checked["OPENAI_BASE_URL"], given)
    return Settings(home=home, endpoints=endpoints, **dict(saved) | in_force)


def authorities(env: Mapping[str, str]) -> dict[str, str]:
    """The variables that name certificate authorities, with paths that hold in any working directory."""
    return {name: str(Path(env[name]).absolute()) for name in AUTHORITIES if env.get(name)}


def _home(env: Mapping[str, str]) -> Path:
    home = env.get("ENGINE_HOME", "~/.probe-engine")
    if "HOME" in env and home.partition("/")[0] == "~":
        home = env["HOME"] + home[1:]
    try:
        return Path(home).expanduser().absolute()
    except RuntimeError:
        raise InputError(f"ENGINE_HOME is {home}, but there is no such home directory.") from None


def _endpoints(saved: SettingsFile, env_url: str | None, env: Mapping[str, str]) -> dict[str, Endpoint]:
    """In order of precedence. A key given without a base URL is OpenAI's."""
    sections: dict[str, Provider] = {"env": Provider(base_url=env_url, api_key_env="OPENAI_API_KEY")}
    for name, each in (("file", saved), *saved.roles.items(), ("embeddings", saved.embeddings)):
        if each and (each.base_url or each.api_key or each.api_key_env):
            sections[name] = each
    if saved.search:
        sections["search"] = saved.search.provider
    endpoints = {}
    for name, section in sections.items():
        key = section.api_key.get_secret_value() if section.api_key else env.get(section.api_key_env or "")
        prefix = {"file": "", "embeddings": "embeddings.", "search": "search."}.get(name, f"roles.{name}.")
        endpoints[name] = Endpoint(
            base_url=section.base_url or OPENAI_URL,
            key=SecretStr(key) if key else None,
            key_setting=section.api_key_env or f"{prefix}api_key",
        )
    return endpoints
