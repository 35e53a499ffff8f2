"""Parts of the JSON that the proposer is asked for, and reading them from its replies."""

from typing import Any

from calibrator.judging.prompts import strict_object

TEXT = {"type": "string"}
TEXTS = {"type": "array", "items": TEXT}


def list_of(properties: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": strict_object(properties)}


def objects_in(holder: dict[str, Any], key: str) -> list[dict[str, Any]]:
    items = holder.get(key)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
