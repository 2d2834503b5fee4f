"""Merges nested mappings."""

from typing import Any


def deep_merge(old: Any, new: Any) -> Any:
    """Dicts are united at every depth. Where anything else differs, the new value stands."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: deep_merge(old.get(key), value) for key, value in new.items()}
    return new
