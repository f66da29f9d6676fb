"""What settings.yaml may hold."""

import os
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, JsonValue, SecretStr, field_validator, model_validator

from engine.core.chat import Api, Price, Role
from engine.core.code.outside import OutsideExecutor
from engine.core.frozen import Frozen, short_form
from engine.files.text import read_text

TAVILY_URL = "https://api.tavily.com"


def valid_base_url(text: str) -> str:
    """Returns the URL in one fixed spelling, since keys are looked up by it."""
    try:
        url = urlsplit(text)
        sound = url.scheme in ("http", "https") and url.hostname and url.port != 0 and text.isprintable()
    except ValueError:
        sound = False
    if not sound or " " in text:
        raise ValueError("must be a URL such as http://localhost:11434/v1")
    if "@" in url.netloc:
        raise ValueError("must not hold a user name or password; give the key on its own")
    path = url.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/messages")
    return url._replace(netloc=url.netloc.lower(), path=path, fragment="").geturl()


def valid_redis_url(text: str) -> str:
    if not text.startswith(("redis://", "rediss://", "unix://")):
        raise ValueError("must start with redis://, rediss:// or unix://")
    return text


def _variable(name: str) -> str:
    if not (name.isascii() and name.isidentifier()):
        raise ValueError("must be the name of an environment variable, without a $")
    return name


class Provider(Frozen):
    """A model, and where it is served."""

    model: str | None = None
    base_url: Annotated[str, AfterValidator(valid_base_url)] | None = None
    api_key: SecretStr | None = None
    api_key_env: Annotated[str, AfterValidator(_variable)] | None = None

    @model_validator(mode="after")
    def _has_one_key(self) -> Self:
        if self.api_key and self.api_key_env:
            raise ValueError("set api_key or api_key_env, not both")
        if self.api_key and self.api_key.get_secret_value().startswith("$"):
            raise ValueError("api_key is not expanded; name the variable in api_key_env instead")
        return self


class Sized(Provider):
    context_tokens: int | None = Field(default=None, ge=1024)
    output_tokens: int | None = Field(default=None, gt=0)
    price: Price | None = None
    api: Api | None = None
    temperature: float | None = Field(default=None, ge=0)
    reasoning_effort: str | None = None
    extra_body: dict[str, JsonValue] = Field(default_factory=dict)

    @field_validator("extra_body")
    @classmethod
    def _keeps_the_question(cls, body: dict[str, JsonValue]) -> dict[str, JsonValue]:
        if taken := sorted(body.keys() & {"model", "messages", "input"}):
            raise ValueError(f"cannot set {' or '.join(taken)}, which the engine fills in")
        return body

    @field_validator("price")
    @classmethod
    def _is_not_negative(cls, price: Price | None) -> Price | None:
        if price and min(price.input, price.output, price.cached_input or 0, price.cache_write or 0) < 0:
            raise ValueError("cannot be negative")
        return price

    @model_validator(mode="after")
    def _leaves_room_for_a_prompt(self) -> Self:
        if self.context_tokens and self.output_tokens and self.output_tokens * 2 > self.context_tokens:
            raise ValueError("output_tokens may be at most half of context_tokens, which includes it")
        return self


class Override(Provider):
    """A model to use in place of the default one. A bare name stands for `{model: NAME}`."""

    _from_name = short_form("model")

    @model_validator(mode="after")
    def _key_names_its_endpoint(self) -> Self:
        if (self.api_key or self.api_key_env) and not self.base_url:
            raise ValueError("a key needs a base_url beside it, to say which server it is for")
        return self

    @property
    def off(self) -> bool:
        return (self.model or "").lower() == "none"


class RoleSettings(Override, Sized):
    @model_validator(mode="after")
    def _price_names_its_model(self) -> Self:
        if self.price and not self.model:
            raise ValueError("a price needs a model beside it, to say which model it is for")
        return self


class SearchService(Frozen):
    """Where research tasks search the web. A bare name stands for `{service: NAME}`."""

    service: Literal["searxng", "tavily"]
    base_url: Annotated[str, AfterValidator(valid_base_url)] | None = None
    api_key_env: Annotated[str, AfterValidator(_variable)] | None = None

    _from_name = short_form("service")

    @model_validator(mode="after")
    def _has_an_address(self) -> Self:
        if self.service == "searxng" and not self.base_url:
            raise ValueError("searxng needs the base_url of your instance")
        return self

    @property
    def provider(self) -> Provider:
        usual = "TAVILY_API_KEY" if self.service == "tavily" else None
        return Provider(base_url=self.base_url or TAVILY_URL, api_key_env=self.api_key_env or usual)


class SettingsFile(Sized):
    """What settings.yaml may hold. The top level describes the default model."""

    roles: dict[Role, RoleSettings] = Field(default_factory=dict)
    verifier: Literal["none"] | None = None
    embeddings: Override | None = None
    search: SearchService | None = None
    executor: OutsideExecutor | None = None
    call_seconds: float = Field(default=600, gt=0)
    silence_seconds: float | None = Field(default=None, gt=0)
    redis_url: Annotated[str, AfterValidator(valid_redis_url)] | None = Field(default=None, repr=False)
    image: str | None = None
    idle_seconds: float = Field(default=60, gt=0)
    reuse_megabytes: float = Field(default=200, ge=0)

    @field_validator("roles")
    @classmethod
    def _only_the_verifier_is_optional(cls, roles: dict[Role, RoleSettings]) -> dict[Role, RoleSettings]:
        for role, chosen in roles.items():
            if chosen.off and role != "verifier":
                raise ValueError(f"only the verifier can be none, not the {role}")
        return roles


def read_settings(path: Path) -> SettingsFile:
    if not os.path.lexists(path):
        return SettingsFile()
    from engine.files.documents import Document
    from engine.files.tree import MAX_BYTES

    return Document(read_text(path, MAX_BYTES), str(path)).read(SettingsFile)
