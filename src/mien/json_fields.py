"""Results whose fields are their JSON."""

from dataclasses import asdict
from typing import Any


class JsonFields:
    def to_json(self: Any) -> dict[str, Any]:
        return asdict(self)
