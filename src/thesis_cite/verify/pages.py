"""The pages that a citation names, and those that a source has."""

import re
from dataclasses import dataclass

from thesis_cite.bibliography import Csl
from thesis_cite.evidence import numbering
from thesis_cite.languages import LOCATORS

_LABELS = "|".join(re.escape(label) for column in LOCATORS["page"] for label in column.split())
_NUMBER = r"(?:\d{1,6}|[ivxlc]{1,7})"
_SPAN = (
    rf"({_NUMBER})(?:(?:\s?(?:-+|[‐‑–—−])\s?| to | bis )({_NUMBER}))?"
    r"(?:\s?(ff?|(?:et )?se?qq?)\b\.?)?(?![\w:/]|\.\d)"
)
_AND = r"(?:,? (?:and|und|u\.|sowie|&)|[,+])"
_LOCATOR = re.compile(
    rf"(?i)\{{?(?:(?:{_LABELS})\s*|(?=\d))({_SPAN}(?:{_AND}\s?(?:(?:{_LABELS})\s*)?{_SPAN})*)"
)
_THOUSANDS = re.compile(r"(?<=\b\d)[,.](?=\d{3}\b)")
# "ff." has no end. This many pages are still within it.
_ONWARD = 20
_FIRST_YEAR, _LAST_YEAR = 1500, 2100
_PARTS_OF_WHOLES = ("article-journal", "article-magazine", "chapter", "paper-conference", "review")


@dataclass(frozen=True)
class Pages:
    written: str
    spans: tuple[range, ...]
    roman: tuple[str, ...] = ()
    #: Without "p.", a number such as 2019 may be something else.
    is_certain: bool = True

    def __contains__(self, printed: str) -> bool:
        if printed.isdecimal():
            return any(int(printed) in span for span in self.spans)
        # Between two roman numbers we do not count.
        return printed.lower() in self.roman or len(self.roman) > 1


def cited_pages(suffix: str) -> Pages | None:
    """None for any other locator, such as a chapter or a paragraph."""
    text = " ".join(re.sub(r"&nbsp;|\\ |~", " ", suffix).split())
    text = _THOUSANDS.sub("", text)
    if (match := _LOCATOR.match(text)) is None:
        return None
    spans: list[range] = []
    roman: list[str] = []
    for first, last, onward in re.findall(f"(?i){_SPAN}", match[1]):
        if first.isdecimal() and (last or first).isdecimal():
            span = numbering.page_range(f"{first}-{last}") or range(int(first), int(first) + 1)
            spans.append(range(span.start, span.stop + {"": 0, "f": 1}.get(onward, _ONWARD)))
        else:
            roman += filter(None, (first.lower(), last.lower(), onward))
    is_bare = text[0].isdigit()
    is_doubtful = is_bare and (_FIRST_YEAR <= spans[0].start <= _LAST_YEAR if spans else True)
    is_doubtful |= is_bare and bool(re.match(r"\.?\s*\w", text[match.end() :]))  # "2. Aufl."
    return Pages(match[1], tuple(spans), tuple(roman), not is_doubtful)


def page_range(csl: Csl) -> range | None:
    """Only where the entry gives a first and a last page: one number may be an article's ID."""
    span = (
        numbering.page_range(csl.get("page", "")) if csl.get("type") in _PARTS_OF_WHOLES else None
    )
    return span if span and len(span) > 1 else None
