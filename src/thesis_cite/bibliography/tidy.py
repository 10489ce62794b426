"""Last changes to an exported record: its links, its language, and what cannot be printed."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from thesis_cite.bibliography.dates import YEAR
from thesis_cite.bibliography.fields import DATES, language_tag
from thesis_cite.bibliography.model import Csl, Source
from thesis_cite.bibliography.normalise import Flawed, normalise
from thesis_cite.bibliography.text import is_list, scalar

_LOCAL = re.compile(r"(?i)(?:file|internal-pdf|zotero):|[a-z]:[\\/]|/(?!/)|~/|\\\\|<Go to")
_LINK_FIELDS = ("URL", "archive_location", "source")


def tidy_links(csl: Csl) -> Csl:
    """Return the entry with one URL, and without paths to files on the writer's computer."""
    csl = {k: v for k, v in csl.items() if k not in _LINK_FIELDS or not _LOCAL.match(v)}
    if "URL" in csl:
        # Mendeley lists every address that it has seen.
        csl["URL"] = re.sub(r"^(?=www\.)", "https://", re.split(r";? (?=https?://)", csl["URL"])[0])
    return csl


def tidy(key: str, source: Source) -> Source:
    """Return the source without problems. What cannot be printed goes to `annote`."""
    csl = dict(source.csl)
    csl.pop("citation-key", None)
    # Styles change the case of a title only if its language is an English tag, or absent.
    csl["language"] = language_tag(csl.get("language")) or csl.get("language")
    for field, value in source.rejected if isinstance(source, Flawed) else ():
        text = ("-" if field in DATES else ", ").join(_texts(value))
        csl["annote"] = "; ".join(filter(None, [csl.get("annote"), f"{field}: {text}"]))
        if field in DATES and (year := YEAR.search(text)):
            csl[field] = year[0]
    csl = normalise(key, csl, source.place, note_fields=False).csl
    return Source(key, csl, source.place, undated=source.undated)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping) or is_list(value):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)
    elif text := scalar(value):
        yield text
