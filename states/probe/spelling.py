"""How a model spells a claim: flat, and with only the keys that its role has a use for."""

from functools import cache
from typing import Annotated, Any

from pydantic import BeforeValidator, GetPydanticSchema

from engine.core.probe.claim import Claim, Evidence


@cache
def spelled(keys: str, kind: type[Claim] = Claim, **implied: str) -> Any:
    """The type of a claim in a reply. `keys` are shown in order, and one that ends in ? may be left out."""

    def nested(given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        said = {key: value for key, value in given.items() if value or key == "claim"}
        evidence = {key: said.pop(key) for key in Evidence.model_fields if key in said}
        return {"evidence": evidence, **implied, **said}

    def schema(*_: object) -> dict[str, Any]:
        known = Evidence.model_json_schema()["properties"] | kind.model_json_schema()["properties"]
        return {
            "type": "object",
            "properties": {key: known[key] for key in keys.replace("?", "").split()},
            "required": [key for key in keys.split() if not key.endswith("?")],
        }

    return Annotated[kind, BeforeValidator(nested), GetPydanticSchema(get_pydantic_json_schema=schema)]
