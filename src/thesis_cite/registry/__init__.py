"""The one list of sources, and the IDs that it hands out."""

from thesis_cite.registry.registry import Registry, locked_project, open_registry

__all__ = ["Registry", "locked_project", "open_registry"]
