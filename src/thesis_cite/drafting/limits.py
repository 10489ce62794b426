"""Bounds in a schema. A server that enforces them keeps a weak model from running on.

They are not checked here: an answer is not worthless for having one sentence too many.
"""

from collections.abc import Mapping
from typing import Any, TypeVar, cast

from pydantic import BaseModel

T = TypeVar("T", bound=BaseModel)

#: Of any text that has no limit of its own.
CHARACTERS = 400
#: Llama.cpp makes a rule of each character, and refuses a grammar with too many.
_MOST = 1500


def limited(schema: type[T], limits: Mapping[str, int | None]) -> type[T]:
    """A limit is named `field` or `Model.field`, and counts a text's characters or a list's items.

    None, or more than a server can enforce, leaves the field open.
    """
    shape = schema.model_json_schema()
    for model in (shape, *shape.get("$defs", {}).values()):
        for name, field in model.get("properties", {}).items():
            usual = CHARACTERS if field.get("type") == "string" else None
            _bound(field, limits.get(f"{model['title']}.{name}", limits.get(name, usual)))
    members = {"model_json_schema": classmethod(lambda _: shape), "__module__": __name__}
    return cast(type[T], type(schema.__name__, (schema,), members))


def _bound(field: dict[str, Any], most: int | None) -> None:
    if field.get("type") == "array":
        _bound(field["items"], CHARACTERS)
    keyword = {"array": "maxItems", "string": "maxLength"}.get(field.get("type", ""))
    if keyword and most and most <= _MOST and "enum" not in field:
        field[keyword] = most
