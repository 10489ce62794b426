"""The one list of sources, and the IDs that it hands out."""
