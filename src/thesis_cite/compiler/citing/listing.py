"""Decides which sources each reference list holds. It needs no citeproc, so `check` does it too."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import panflute as pf

from thesis_cite.bibliography.model import Bibliography, Csl
from thesis_cite.bibliography.primary import is_statute
from thesis_cite.bibliography.variables import TYPES, type_name
from thesis_cite.compiler.citing.list_places import ListPlace, by_chapter, find_places, is_waiting
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Diagnostic, did_you_mean
from thesis_cite.core.settings import Setting
from thesis_cite.markdown.nodes import FIRST, REPEAT, is_reference_heading
from thesis_cite.markdown.tree import find, has_class, meta, place_of

#: The attributes with which a div chooses its sources.
SELECTORS = ("type", "nottype", "keyword", "notkeyword", "keys", "uncited")


@dataclass(eq=False)
class ReferenceList:
    place: ListPlace | None = None
    """None for the list that we add at the end of the text."""
    keys: set[str] = field(default_factory=set)
    chapter: pf.Header | None = None
    """The chapter whose sources it lists. Without one it serves the whole thesis."""
    selects: bool = False
    """Whether it takes only the sources of a file, a type or a keyword."""
    has_uncited: bool = False
    """Whether it lists works whether they are cited or not, as the writer's own publications."""

    @property
    def has_selectors(self) -> bool:
        """Whether it asks for more than a file. A file's list leaves such sources to it."""
        return bool(self.place and self.place.anchor.attributes.keys() & SELECTORS[:-1])


@dataclass
class Listing:
    lists: list[ReferenceList]
    sources: dict[str, Csl]
    """All that are cited or listed."""
    faults: list[Diagnostic] = field(default_factory=list)

    @property
    def is_one_list(self) -> bool:
        return len(self.lists) == 1 and len(self.lists[0].keys) == len(self.sources)

    @property
    def unlisted(self) -> set[str]:
        return set(self.sources).difference(*(each.keys for each in self.lists))


@dataclass
class Lister:
    doc: pf.Doc
    cited: Mapping[str, Csl]
    known: Bibliography
    named: Mapping[str, Collection[str]]
    """The IDs in each bibliography that has a name."""
    lists_statutes: bool
    prints_lists: bool = True
    """False for a style without a reference list, which then misses none."""
    as_pandoc: bool = False
    """Whether a single list goes where pandoc would put it."""
    need_all_text: Callable[[], None] = lambda: None
    """Is called before the citations are looked for in the tree."""

    def plan(self) -> Listing:
        self._faults: list[Diagnostic] = []
        self._sources = dict(self.cited)
        lists = [self._read(place) for place in find_places(self.doc.content.list)]
        cited_in = self._find_chapters(lists)
        lists = self._drop_idle(lists)
        if all(each.has_uncited for each in lists):
            lists.append(ReferenceList())
        left_out = self._statutes_to_leave_out()

        def within_reach(each: ReferenceList) -> set[str]:
            return cited_in[id(each.chapter)] if each.chapter else set(self.cited)

        for each in (each for each in lists if each.selects):
            each.keys = self._select(each, within_reach(each), left_out)
        narrow = [each for each in lists if each.has_selectors and not each.has_uncited]
        for each in (e for e in lists if e.selects and not (e.has_selectors or e.has_uncited)):
            each.keys.difference_update(*(o.keys for o in narrow if o.chapter is each.chapter))
        for each in (each for each in lists if not each.selects):
            each.keys = within_reach(each) - left_out
            for other in (o for o in lists if o.selects and o.chapter is each.chapter):
                each.keys -= self._never_cited(other.keys) if other.has_uncited else other.keys
        listing = Listing(lists, self._sources, self._faults)
        if self.prints_lists and not listing.is_one_list:
            self._faults += self._report_unlisted(listing.unlisted - left_out, lists)
            for each in (each for each in lists if not each.keys and (each.selects or lists[1:])):
                hint = "Cite a source that belongs there, or take this out."
                self._report_empty(each, hint)
        return listing

    def _read(self, place: ListPlace) -> ReferenceList:
        given = place.anchor.attributes if isinstance(place.anchor, pf.Div) else {}
        selects = place.name in self.named or any(name in given for name in SELECTORS[:-1])
        has_uncited = selects and ("keys" in given or place.is_under_publications)
        if selects and "uncited" in given:
            has_uncited = Setting("uncited", given["uncited"], place_of(place.anchor)).flag()
        return ReferenceList(place, selects=selects, has_uncited=has_uncited)

    def _find_chapters(self, lists: list[ReferenceList]) -> Mapping[int, set[str]]:
        """Give each chapter's own lists their chapter. Return what each chapter cites."""
        placed = [(each, each.place) for each in lists if each.place and not each.has_uncited]
        if len({id(place.chapter) for _, place in placed}) < 2:
            return {}
        cited_in: Mapping[int, set[str]] = {}
        for each, place in placed:
            chapter = place.chapter
            if chapter is None or is_reference_heading(chapter, surely=True):
                continue
            is_titled = place.is_under_references(surely=False)
            is_bare = not (each.selects or is_reference_heading(chapter))
            if not (is_titled or (is_bare and place.name)):
                continue
            cited_in = cited_in or self._cited_by_chapter()
            is_sure = not each.selects and place.is_under_references(surely=True)
            each.chapter = chapter if is_sure or cited_in[id(chapter)] else None
        return cited_in

    def _cited_by_chapter(self) -> Mapping[int, set[str]]:
        self.need_all_text()
        cited: dict[int, set[str]] = defaultdict(set)
        notes: dict[str, pf.Span] = {}
        for chapter, block in by_chapter(self.doc.content.list):
            keys = cited[id(chapter)]
            for element in find(block, (pf.Citation, pf.Span)):
                if isinstance(element, pf.Citation):
                    keys.add(element.id)
                elif has_class(element, FIRST):
                    notes[element.attributes["note"]] = element
                elif has_class(element, REPEAT) and element.attributes["note"] in notes:
                    keys.update(c.id for c in find(notes[element.attributes["note"]], pf.Citation))
        for keys in cited.values():
            keys.intersection_update(self.cited)
        return cited

    def _drop_idle(self, lists: list[ReferenceList]) -> list[ReferenceList]:
        """Keep for the thesis, and for each chapter, one place for the sources that remain."""
        kept = []
        is_plain = not any(each.selects or each.chapter for each in lists)
        for index, each in enumerate(lists):
            assert each.place
            is_heading = isinstance(each.place.anchor, pf.Header)
            is_nameless = each.place.name and not (each.selects or each.chapter)
            rivals = (
                position > index or isinstance(other.place.anchor, pf.Div)
                for position, other in enumerate(lists)
                if other.place and other is not each and other.chapter is each.chapter
                if not other.selects and (other.chapter or not other.place.name)
            )
            if self.as_pandoc and (is_nameless or (is_heading and is_plain)):
                continue  # a div may be another filter's
            if is_nameless:
                self._report_nameless(each.place)
            elif is_heading and any(rivals):
                self._report_empty(each, "Another place has this list. Take one of the two out.")
            else:
                kept.append(each)
        return kept

    def _statutes_to_leave_out(self) -> set[str]:
        statutes = {key for key, source in self.cited.items() if is_statute(source)}
        nocite = meta(self.doc).get("nocite")
        asked = {c.id for c in find(nocite, pf.Citation)} if statutes and nocite else set()
        return set() if self.lists_statutes or "*" in asked else statutes - asked

    def _select(self, each: ReferenceList, cited: set[str], left_out: set[str]) -> set[str]:
        assert each.place
        given, name = each.place.anchor.attributes, each.place.name
        keys = set(self.known) if each.has_uncited else set(cited)
        if name in self.named:
            keys.intersection_update(self.named[name])
        if "keys" in given:
            keys.intersection_update(self._owners(each.place, given["keys"]))
        types, not_types = (self._types(each.place, a) for a in ("type", "nottype"))
        words, not_words = (_keywords(given.get(a, "")) for a in ("keyword", "notkeyword"))
        chosen = {}
        for source in self.known.select(keys):
            kind, own = source.csl.get("type"), _keywords(source.csl.get("keyword", ""))
            is_wanted = (kind in types or "type" not in given) and (own & words or not words)
            if is_wanted and kind not in not_types and not own & not_words:
                chosen[source.id] = source.csl
        # A file may hold anything, so it asks for its statutes only if it holds no other source.
        if {"type", "keyword", "keys"}.isdisjoint(given) and not left_out.issuperset(chosen):
            chosen = {key: source for key, source in chosen.items() if key not in left_out}
        self._sources |= chosen
        return set(chosen)

    def _owners(self, place: ListPlace, written: str) -> Iterator[str]:
        for key in re.findall(r"[^\s,;@][^\s,;]*", written):
            yield from self.known.owners(key)[:1]
            if key not in self.known:
                hint = f"{did_you_mean(key, self.known)}Add the source, or correct the key."
                message = f"{key} is not in the bibliography"
                self._report(Code.UNDEFINED_CITATION, place, message, hint)

    def _types(self, place: ListPlace, attribute: str) -> set[str]:
        names = re.findall(r"[^\s,;]+", place.anchor.attributes.get(attribute, ""))
        for name in (name for name in names if not type_name(name)):
            hint = f"{did_you_mean(name, TYPES)}Name one of CSL's types, such as legal_case."
            self._report(Code.UNLISTED_SOURCE, place, f"{name} is no type of source", hint)
        return set(filter(None, map(type_name, names)))

    def _never_cited(self, keys: set[str]) -> set[str]:
        """Return those that only `nocite` names. A cited work stays in the reference list too."""
        nocite = meta(self.doc).get("nocite")
        if not nocite or keys.isdisjoint(self.cited):
            return set()
        self.need_all_text()
        named = set(map(id, find(nocite, pf.Citation)))
        return keys - {c.id for c in find(self.doc, pf.Citation) if id(c) not in named}

    def _report_unlisted(
        self, keys: set[str], lists: Iterable[ReferenceList]
    ) -> Iterator[Diagnostic]:
        if not keys:
            return
        self.need_all_text()
        hint = "Add a list for the other sources: a `# References` heading, or `::: {#refs}`."
        if any(each.chapter for each in lists):
            hint = "End this chapter with `## References`, or the thesis with `# References`."
        for citation in find(self.doc, pf.Citation):
            if citation.id in keys:
                keys.remove(citation.id)
                message = f"{citation.id} is in none of the reference lists"
                yield Diagnostic(Code.UNLISTED_SOURCE, place_of(citation), message, hint)

    def _report_nameless(self, place: ListPlace) -> None:
        hint = (
            f"{did_you_mean(place.name, self.named)}Set `bibliography: {{{place.name}: FILE}}`, "
            'or give the div `type="…"` or `keyword="…"`.'
        )
        if is_waiting(place, self.doc.content.list):  # with text in it, it is the writer's own
            self._report(
                Code.UNLISTED_SOURCE, place, f"no bibliography is named {place.name}", hint
            )

    def _report_empty(self, each: ReferenceList, hint: str) -> None:
        if self.cited and each.place and is_waiting(each.place, self.doc.content.list):
            self._report(Code.EMPTY_SECTION, each.place, f"no list is printed {each.place}", hint)

    def _report(self, code: Code, place: ListPlace, message: str, hint: str) -> None:
        self._faults.append(Diagnostic(code, place_of(place.anchor), message, hint))


def _keywords(text: str) -> set[str]:
    return {word.strip().casefold() for word in re.split("[,;]", text)} - {""}
