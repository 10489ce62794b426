from collections.abc import Container
from typing import Any

RAW_FORMATS: Container[str]

def from_json(data: dict[str, Any]) -> Any: ...
