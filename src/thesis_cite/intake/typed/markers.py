"""Markers, written so that pandoc reads them as they are meant."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from thesis_cite.manuscript.keys import ID, PANDOC_KEY


@dataclass(frozen=True)
class Cite:
    key: str
    prefix: str = ""
    suffix: str = ""
    year_only: bool = False


def marker(cites: Sequence[Cite], following: str = "") -> str:
    """Keys that are not ours take pandoc's syntax, unless the text after it would make a link."""
    are_ours = all(ID.fullmatch(cite.key) for cite in cites)
    is_native = not are_ours and not following.startswith(("(", "[", "{", ":"))

    def write(cite: Cite) -> str:
        key = cite.key if ID.fullmatch(cite.key) and not is_native else pandoc_key(cite.key)
        lead = f"{cite.prefix} " * bool(cite.prefix) + "-" * cite.year_only
        return lead + key + f", {cite.suffix}" * bool(cite.suffix)

    body = "; ".join(map(write, cites))
    return f"[{body}]" if is_native else f"<{body}>"


def narrative(cite: Cite) -> str:
    return pandoc_key(cite.key) + f" [{cite.suffix}]" * bool(cite.suffix)


def pandoc_key(key: str) -> str:
    return f"@{key}" if re.fullmatch(PANDOC_KEY, key) else f"@{{{key}}}"
