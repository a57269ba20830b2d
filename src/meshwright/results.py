"""The base of every command's result."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from typing import Any

DETAIL = {"detail": True}
"""Field metadata for what Python callers and reports may read but JSON leaves out."""


@dataclasses.dataclass(frozen=True)
class Result:
    """A frozen value whose attributes are the command's JSON keys."""

    def to_dict(self) -> dict[str, Any]:
        return {
            field.name: _plain(getattr(self, field.name))
            for field in dataclasses.fields(self)
            if not field.metadata.get("detail")
        }


def _plain(value: Any) -> Any:
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value
