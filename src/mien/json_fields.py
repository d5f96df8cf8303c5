"""Results whose fields are their JSON."""

from typing import Any


class JsonFields:
    def to_json(self) -> dict[str, Any]:
        """Not by `dataclasses.asdict`, which copies deeply, and slowly."""
        return {name: _plain(value) for name, value in vars(self).items()}


def _plain(value: Any) -> Any:
    if isinstance(value, JsonFields):
        return value.to_json()
    return tuple(map(_plain, value)) if isinstance(value, tuple) else value
