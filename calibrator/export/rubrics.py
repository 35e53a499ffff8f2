"""A version of the rubric as a file."""

import json
from collections.abc import Callable
from typing import Any

from calibrator.files.yaml import dump_yaml
from calibrator.records import Version


def _fields(version: Version) -> dict[str, Any]:
    fields = version.rubric.model_dump(exclude_defaults=True)
    for dimension in fields["dimensions"]:
        if "anchors" in dimension:
            dimension["anchors"] = [{"kind": "positive", **anchor} for anchor in dimension["anchors"]]
    return fields


def as_yaml(version: Version) -> str:
    return f"# Version {version.number}, content hash {version.rubric.content_hash}\n{dump_yaml(_fields(version))}"


def as_json(version: Version) -> str:
    return json.dumps(_fields(version), ensure_ascii=False, indent=2) + "\n"


FORMATS: dict[str, Callable[[Version], str]] = {"yaml": as_yaml, "json": as_json}
