"""`@cite_001 agree` in a numeric style, which prints no names: "Smith and Jones [1] agree"."""

from collections.abc import Callable, Mapping

import panflute as pf

from thesis_cite.bibliography import Csl
from thesis_cite.languages import Language
from thesis_cite.passes.tree import Element, rewrite


def name_authors(
    doc: pf.Doc, sources: Mapping[str, Csl], language: Language, applies: Callable[[Element], bool]
) -> None:
    def name(cite: Element) -> list[Element] | None:
        first = cite.citations.list[0]
        if first.mode != "AuthorInText" or not applies(cite):
            return None
        people = sources[first.id].get("author") or sources[first.id].get("editor") or []
        if not (names := [_surname(person) for person in people]):
            return None
        first.mode = "NormalCitation"
        text = f"{names[0]} et al." if names[2:] else f" {language.word('and')} ".join(names)
        return [pf.Str(text), pf.Space(), cite]

    rewrite(doc, pf.Cite, name)


def _surname(person: Mapping[str, str]) -> str:
    parts = (person.get("non-dropping-particle"), person.get("family") or person.get("literal"))
    return " ".join(filter(None, parts)) or person.get("given", "")
