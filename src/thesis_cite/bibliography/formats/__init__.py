"""One module per file format. Each finds the entries of a file and reads them on demand."""

from thesis_cite.bibliography.model import Source
from thesis_cite.core.diagnostics import Place

#: The keys under which YAML and JSON files keep their entries.
LIST_KEYS = ("references", "items", "citations")


def no_entry(place: Place) -> Source:
    """Return a faulty source for a number, a text or a list that stands among the entries."""
    return Source("", {"id": ""}, place, ("it has no fields",))
