"""The base of every model, and the hash that names content."""

import hashlib
from functools import cache
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, model_validator


class Frozen(BaseModel):
    # Validators are built on first use, so a command pays only for the models that it touches.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    def but(self, **changes: Any) -> Self:
        """A copy with some fields changed. Those are validated; the others already were."""
        # Every event passes through here, and `model_copy` takes twice as long.
        copy, exact = object.__new__(type(self)), _exact_types(type(self))
        object.__setattr__(copy, "__dict__", self.__dict__ | changes)
        object.__setattr__(copy, "__pydantic_fields_set__", self.__pydantic_fields_set__.union(changes))
        object.__setattr__(copy, "__pydantic_extra__", None)
        object.__setattr__(copy, "__pydantic_private__", None)
        for name, value in changes.items():
            if type(value) is not exact.get(name):
                self.__pydantic_validator__.validate_assignment(copy, name, value)
        return copy


@cache
def _exact_types(model: type[Frozen]) -> dict[str, object]:
    """The fields that have nothing to check but their type."""
    model.model_rebuild()
    checks = model.__pydantic_decorators__
    if checks.field_validators or checks.model_validators:
        return {}
    return {name: field.annotation for name, field in model.model_fields.items() if not field.metadata}


def short_form(key: str) -> Any:
    """A validator by which a bare name stands for `{key: NAME}`."""
    return model_validator(mode="before")(lambda value: {key: value} if isinstance(value, str) else value)


def digest(*parts: object) -> str:
    """A short, stable name for the given values."""
    text = "\0".join(part.model_dump_json() if isinstance(part, BaseModel) else str(part) for part in parts)
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]
