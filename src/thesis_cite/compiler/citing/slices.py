"""Asks citeproc only about the citations that have changed, each with what it depends on.

Citeproc prints a citation by these things alone:

- its own words, and the entries of its works;
- the works that it could be mistaken for, which are its works' *group*;
- its works' numbers, in a numeric style;
- whether it is the first of its work, and whether it repeats the citation before it.

Each answer is kept under a digest of these. A *slice* is a short document in which the citations
that lack an answer have all of them as in the whole. Most works have no group, and need none of
citeproc's rounds of disambiguation, so slices are also faster than one run over everything.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import panflute as pf

from thesis_cite.bibliography.identity import year_of
from thesis_cite.bibliography.model import Csl
from thesis_cite.bibliography.text import fold
from thesis_cite.bibliography.variables import NAMES
from thesis_cite.compiler.citing.citeproc import (
    BARRIER,
    BARRIER_SOURCE,
    Answer,
    Citeproc,
    Query,
    Request,
)
from thesis_cite.core.cache import digest
from thesis_cite.core.regex import regex
from thesis_cite.markdown.tree import dumps

#: With fewer citations, one run is faster than several.
FEWEST_QUERIES = 40
#: A slice of more citations is cut in two. That bounds its memory, and uses another processor.
MOST_CHAINS = 1500
#: Citeproc's time to disambiguate grows with more than the square of a slice's sources.
MOST_GROUPED_CHAINS = 25

_ALL_SOURCES = dumps(pf.MetaInlines(pf.Cite(citations=[pf.Citation("*")])))
_DISAMBIGUATION = regex(r"""\s(?:disambiguate-add|givenname-disam)[\w-]+=["'][^"']*["']""")
_IBID = """position=["'][^"']*ibid"""
_TERM = """term=["']ibid"""
_BIBLIOGRAPHY = regex(r"(?s)<bibliography\b.*</bibliography>")
_COMMENT = regex(r"(?s)<!--.*?-->")
_INDENT = regex(r"\n(?<=>\n)\s*(?=<(?!/term|/single|/multiple))")
_MACRO = regex(r"""(?s)<macro name=(["'])(?P<name>[^"'&]*)\1>.*?</macro>""")
_CALL = regex(r"""macro\s*=\s*(["'])(.*?)\1""")
# Every style cites these by their authors. Others may go by their container, or by a fixed word.
_BY_AUTHOR = frozenset(
    "article article-journal article-magazine article-newspaper book chapter dataset document "
    "manuscript paper-conference post post-weblog report software thesis webpage".split()
)
_STAND_INS = ("title", "container-title", "publisher", "authority")

#: Citeproc's answers, each under a digest of all that it depends on.
Known = dict[str, Any]


class Traits(NamedTuple):
    """What a style's citations depend on."""

    numbered: bool
    positional: bool
    ibid: bool
    disambiguates: bool
    by_all_names: bool
    """Whether a namesake of any author changes a citation, and not only one of the first."""
    confuses_repeats: bool
    """Whether a repeat may be a fixed word, which makes citeproc take any two for ambiguous."""
    sorted: bool
    substitutes: bool
    """Whether an entry of the list depends on the one above it."""
    is_exact: bool
    """Whether that is all. `benchmarks/slices.py` compares slices with whole runs."""


@lru_cache(maxsize=2)
def traits_of(style: str) -> Traits:
    xml = re.sub(r"(?s)<!--.*?-->|<info>.*?</info>", "", style)
    listed = found[0] if (found := _BIBLIOGRAPHY.search(xml)) else ""

    # The layout of a citation, with the macros that it calls and those that they call.
    layout = xml.partition("<citation")[2].partition("</citation>")[0]
    macros = dict(re.findall(r"""(?s)<macro name=["'](.*?)["']>(.*?)</macro>""", xml))
    bodies = dict(macros)
    for _ in range(2):
        layout += "".join(macros.pop(name, "") for name in re.findall(r'macro="(.*?)"', layout))

    def has(pattern: str, text: str = xml) -> bool:
        return bool(re.search(pattern, text))

    def with_macros(text: str) -> str:
        return text + "".join(bodies.get(name, "") for _, name in _CALL.findall(text))

    repeats = map(with_macros, re.findall(rf"(?s){_IBID}.*?</(?:else-)?if>", layout))
    numbered, positional = has("citation-number"), has("position=|et-al-subsequent")
    disambiguates = has("""disambiguate[\\w-]*=["']true""")
    counts_notes = has("near-note[\"' ]|first-reference-note-number")
    is_tangled = numbered and (positional or disambiguates or not listed or "descending" in listed)
    return Traits(
        numbered,
        positional,
        has(_IBID),
        disambiguates,
        by_all_names=has("""rule=["']all-names"""),
        # Citeproc knows repeats by this term.
        confuses_repeats=any(not has(_TERM, branch) for branch in repeats),
        sorted=has(r"<key\b(?![^>]*citation-number)", listed),
        substitutes=has("subsequent-author-substitute="),
        is_exact=not (counts_notes or is_tangled or has("citation-label")),
    )


def answer(citeproc: Citeproc, whole: Request, known: Known) -> tuple[Answer, Known]:
    """Return what citeproc answers to the whole request, and what to know the next time."""
    ids = {source["id"] for source in whole.sources}
    if (
        whole.style
        and traits_of(whole.style).is_exact
        and len(whole.queries) >= FEWEST_QUERIES
        and all(ids.issuperset(query.keys) for query in whole.queries)
        and not any(query.text.startswith('{"t":"Header"') for query in whole.queries)
        and not {"suppress-bibliography", "citation-abbreviations"} & whole.metadata.keys()
        and (sliced := _Slicer(citeproc, whole, whole.style, known).run())
    ):
        return sliced
    key = digest(json.dumps(whole).encode())
    is_known = key in known and "citation-abbreviations" not in whole.metadata  # a file may change
    result = Answer(*known[key]) if is_known else citeproc.run(whole)[0]
    return result, {key: result}


class Chain(NamedTuple):
    """Queries in a row, of which none depends on a neighbour outside the row."""

    queries: Sequence[Query]
    keys: Sequence[str]
    text: str

    @property
    def may_hide_names(self) -> bool:
        """Whether the sorting of its works decides if citeproc compares the sentence's names."""
        return len(self.keys) > 1 and '"AuthorInText"' in self.text


@dataclass
class _Slicer:
    citeproc: Citeproc
    whole: Request
    style: str
    known: Known

    def __post_init__(self) -> None:
        self.traits = traits_of(self.style)
        self.plain_style = _DISAMBIGUATION.sub("", self.style)
        self.sources = {s["id"]: s for s in self.whole.sources if s["id"] != BARRIER}
        self.entries = {key: repr(source) for key, source in self.sources.items()}
        self.chains = list(_chains(self.whole.queries, ibid=self.traits.ibid))
        self.first: dict[str, int] = {}
        """The index of the chain that first cites each work, in that order."""
        for index, chain in enumerate(self.chains):
            for key in chain.keys:
                self.first.setdefault(key, index)
        self.used: Known = {}
        self.has_warned = False

    def run(self) -> tuple[Answer, Known] | None:
        """Return None where slices might not give the answer of the whole."""
        by_citation = self.traits.numbered or not self.traits.sorted
        order = list(self.first) if by_citation else []
        listing = digest("list", list(self.entries.values()), order)
        jobs = []
        if listing not in self.known:
            # Without citations, a list that is not sorted has the order of the entries.
            ordered = {work: self.sources[work] for work in order if not self.traits.sorted}
            lead = [Query.citing(order)] if order and self.traits.sorted else []
            jobs.append((listing, self._request(self.plain_style, ordered | self.sources, lead)))
        if self.traits.numbered and self.traits.sorted:  # the list gives the numbers
            self._ask(jobs)
            jobs, order = [], list(self._recall(listing)[1])

        standings = self._standings(order if self.traits.numbered else [])
        keys = [self._key(index, standings) for index in range(len(self.chains))]
        lacking = {key: index for index, key in enumerate(keys) if key not in self.known}
        unlisted = [work for work in self.groups if work + standings[work] not in self.known]
        slices = list(self._slices(list(lacking.values()), unlisted, order))
        answers = self._ask(jobs, [request for request, *_ in slices])
        if self.has_warned:
            return None
        for (_, places, works), result in zip(slices, answers, strict=True):
            self.used |= {keys[index]: result.blocks[place] for index, place in places.items()}
            # A citation fits its own slice's list. If lists differ, a letter may name another work.
            for name, entry in ((w + standings[w], result.entries.get(w)) for w in works):
                if self.used.setdefault(name, self.known.get(name, entry)) != entry:
                    return None

        attributes, entries = self._recall(listing)
        entries = entries | {work: self._recall(work + standings[work]) for work in self.groups}
        entries = {work: entry for work, entry in entries.items() if entry}
        if self.traits.substitutes and self.groups and not self._keeps_authors_together(entries):
            return None
        blocks = [block for key in keys for block in self._recall(key)]
        return Answer(blocks, attributes, entries, []), self.used

    def _recall(self, key: str) -> Any:
        if key not in self.used:
            self.used[key] = self.known[key]
        return self.used[key]

    def _ask(
        self, lists: list[tuple[str, Request]], slices: Sequence[Request] = ()
    ) -> list[Answer]:
        """Run all at once. Keep the reference lists, and return the answers to the slices."""
        answers = self.citeproc.run(*(request for _, request in lists), *slices)
        self.has_warned |= any(result.warnings for result in answers)
        for (key, _), result in zip(lists, answers, strict=False):
            self.used[key] = result.attributes, result.entries
        return answers[len(lists) :]

    @cached_property
    def groups(self) -> dict[str, tuple[str, ...]]:
        """For each work that citeproc may have to tell from others, all of these works."""
        if not self.traits.disambiguates:
            return {}
        chains = self.chains if self.traits.confuses_repeats else ()
        repeated = {key for chain in chains for key in chain.keys if chain.keys.count(key) > 1}
        key = digest("groups", list(self.entries.values()), sorted(repeated))
        if key not in self.known:
            self.used[key] = _find_groups(self.sources.values(), repeated, self.traits.by_all_names)
        return {work: group for group in map(tuple, self._recall(key)) for work in group}

    @cached_property
    def coevals(self) -> set[str]:
        """The works that share their group and their year with another, and so may get a letter."""
        years = {work: (group, year_of(self.sources[work])) for work, group in self.groups.items()}
        counts = Counter((group[0], year) for group, year in years.values())
        return {work for work, (group, year) in years.items() if counts[group[0], year] > 1}

    @cached_property
    def contexts(self) -> dict[tuple[str, ...], list[int]]:
        """For each group, the chains that decide how its works are told apart.

        These are each work's first citation, its first with the authors' names, and its repeats.
        Where the list's order leaves it open, letters go by the order of first and of later ones.
        """
        found: dict[tuple[str, ...], set[int]] = {group: set() for group in self.groups.values()}
        forms: set[tuple[str, bool]] = set()
        for index, chain in enumerate(self.chains):
            for key in (key for key in chain.keys if key in self.groups):
                is_first = self.first[key] == index
                form = key, is_first and self.traits.positional and key in self.coevals
                is_new = form not in forms and any(key in query.named for query in chain.queries)
                forms.update([form] * (is_new and not chain.may_hide_names))
                is_repeated = self.traits.ibid and chain.keys.count(key) > 1
                if is_first or is_new or is_repeated:
                    found[self.groups[key]].add(index)
        return {group: sorted(indexes) for group, indexes in found.items()}

    def _cast(self, group: tuple[str, ...]) -> list[str]:
        """Return a group's works, and those by whose sorting the order of its letters may go."""
        own, works = {*group}, [*group]
        for index in self.contexts[group] if own & self.coevals else ():
            chain = self.chains[index]
            works += chain.keys if chain.may_hide_names or len(own & {*chain.keys}) > 1 else ()
        return works

    def _standings(self, numbered: Sequence[str]) -> dict[str, str]:
        """Return for each work a digest of all that decides how it is printed."""
        of_group = {
            group: digest(
                [self.entries[work] for work in self._cast(group)],
                [self.chains[index].text for index in indexes],
            )
            for group, indexes in self.contexts.items()
        }
        numbers = {work: number for number, work in enumerate(numbered)}
        return {
            work: of_group[self.groups[work]]
            if work in self.groups
            else digest(entry.encode(errors="replace"), numbers.get(work))
            for work, entry in self.entries.items()
        }

    def _key(self, index: int, standings: Mapping[str, str]) -> str:
        chain = self.chains[index]
        firsts = [key for key in chain.keys if self.traits.positional and self.first[key] == index]
        text = " ".join([chain.text, *(standings[key] for key in chain.keys), *firsts])
        return digest(text.encode(errors="replace"))[:32]

    def _slices(
        self, lacking: Sequence[int], unlisted: Sequence[str], order: Sequence[str]
    ) -> Iterator[tuple[Request, dict[int, slice], Collection[str]]]:
        """Yield each request, where it has the chains that lack answers, and the works to list."""

        def groups_of(index: int) -> list[tuple[str, ...]]:
            return [self.groups[key] for key in self.chains[index].keys if key in self.groups]

        def by_effort(index: int) -> tuple[bool, list[tuple[str, ...]]]:
            """Two works of one year cost their whole slice more rounds, so they go together."""
            groups = groups_of(index)
            return not hard.isdisjoint(groups), groups

        hard = {self.groups[work] for work in self.coevals}
        grouped = _parts(sorted(filter(groups_of, lacking), key=by_effort), MOST_GROUPED_CHAINS)
        unasked = {self.groups[work] for work in unlisted}
        unasked -= {group for index in lacking for group in groups_of(index)}
        for number, part in enumerate(grouped or [[]] * bool(unasked)):
            groups = {group for index in part for group in groups_of(index)}
            groups |= unasked if number == 0 else set()
            context = {index for group in groups for index in self.contexts[group]}
            cast = {work for group in groups for work in self._cast(group)}
            works = {work for group in groups for work in group}
            yield *self._slice(self.style, part, context, cast), works
        style = _BIBLIOGRAPHY.sub("", self.plain_style)
        for part in _parts([index for index in lacking if not groups_of(index)], MOST_CHAINS):
            yield *self._slice(style, part, (), (), order if self.traits.numbered else ()), ()

    def _slice(
        self,
        style: str,
        wanted: Sequence[int],
        context: Iterable[int],
        works: Iterable[str],
        numbered: Sequence[str] = (),
    ) -> tuple[Request, dict[int, slice]]:
        """Make a request for the `wanted` chains. A first citation gives out the numbers."""
        firsts = (self.first[key] for index in wanted for key in self.chains[index].keys)
        indexes = sorted({*wanted, *context, *(firsts if self.traits.positional else ())})
        present = {*works, *(key for index in indexes for key in self.chains[index].keys)}
        last = max((n for n, work in enumerate(numbered, 1) if work in present), default=0)
        queries = [Query.citing(numbered[:last])] if last else []
        places, note, before = {}, 0, numbered[:last]
        for index in indexes:
            chain, keys, _ = self.chains[index]
            if self.traits.ibid and not {*before}.isdisjoint(keys):
                queries.append(_barrier().moved(note))
            before = keys or before
            places[index] = slice(len(queries), len(queries) + len(chain))
            queries += (q.moved(note + 1 - chain[0].note) if q.last_note else q for q in chain)
            if note := queries[-1].last_note:
                note += 1
        if self.traits.ibid:  # citeproc ends with a citation of its own, of all works
            queries.append(_barrier().moved(note))
        printed = {*works, *(key for index in wanted for key in self.chains[index].keys)}
        sources = {key: source for key, source in self.sources.items() if key in printed}
        # The other works only take up their places, so each needs just a name of its own.
        others = {
            key: {"id": key, "type": "book", "author": [{"literal": f"\U0010fffd{key}"}]}
            for key in (*numbered[:last], *sorted(present))
            if key not in printed
        }
        return self._request(style, sources | others, queries), {i: places[i] for i in wanted}

    def _request(self, style: str, sources: Mapping[str, Csl], queries: list[Query]) -> Request:
        barrier = [BARRIER_SOURCE] * any(BARRIER in query.keys for query in queries)
        metadata = {name: value for name, value in self.whole.metadata.items() if name != "nocite"}
        if not sources.keys() <= {key for query in queries for key in query.keys}:
            metadata["nocite"] = _ALL_SOURCES
        return Request(_lean(style), [*sources.values(), *barrier], queries, metadata)

    def _keeps_authors_together(self, listed: Iterable[str]) -> bool:
        """Tell whether no entry stands between two that a slice would print with a dash."""

        def lead(work: str) -> str:
            source = self.sources[work]
            people = source.get("author") or source.get("editor") or source.get("translator")
            return repr(people[0] if people else source.get("title"))

        leads = [name for name, _ in groupby(listed, lead)]
        return len(leads) == len(set(leads))


@lru_cache(maxsize=4)
def _lean(style: str) -> str:
    """Leave out comments, indents and idle macros. Citeproc reads the style for every slice."""
    xml = _INDENT.sub("", _COMMENT.sub("", style))
    macros = {found["name"]: found[0] for found in _MACRO.finditer(xml)}
    used, texts = set[str](), [_MACRO.sub("", xml)]
    for text in texts:
        called = {name for _, name in _CALL.findall(text)} - used
        used |= called
        texts += (macros.get(name, "") for name in called)
    return _MACRO.sub(lambda found: found[0] if found["name"] in used else "", xml)


@lru_cache(maxsize=1)
def _barrier() -> Query:
    return Query.citing([BARRIER])


def _parts(indexes: list[int], most: int) -> list[list[int]]:
    count = -(-len(indexes) // most)
    return [
        indexes[n * len(indexes) // count : (n + 1) * len(indexes) // count] for n in range(count)
    ]


def _chains(queries: Sequence[Query], *, ibid: bool) -> Iterator[Chain]:
    """Cut the queries where no note goes on, and no work is cited again at once."""

    def is_linked(before: Query, query: Query) -> bool:
        repeats = any(key in before.keys for key in query.keys if key != BARRIER)
        return ibid and (repeats or 0 < query.note <= before.last_note)

    starts = [i for i, query in enumerate(queries) if not (i and is_linked(queries[i - 1], query))]
    for start, end in zip(starts, [*starts[1:], len(queries)], strict=True):
        row = queries[start:end]
        keys = [key for query in row for key in query.keys if key != BARRIER]
        yield Chain(row, keys, "".join(f"{q.note - row[0].note}{q.text}" for q in row))


def _find_groups(
    sources: Iterable[Csl], repeated: Iterable[str], by_all_names: bool
) -> list[list[str]]:
    """Join the works that share a word by which a citation may name them."""
    leads = {source["id"]: list(_leads(source, by_all_names)) for source in sources}
    for work in repeated:
        leads[work].append("(ibid.)")
    counts = Counter(lead for own in leads.values() for lead in own)
    works_of = defaultdict(list)
    for work, own in leads.items():
        for lead in (lead for lead in own if counts[lead] > 1):
            works_of[lead].append(work)
    groups, seen = [], set()
    for work in (work for work, own in leads.items() if any(lead in works_of for lead in own)):
        group = [] if work in seen else [work]
        seen.add(work)
        for member in group:
            for other in (w for lead in leads[member] for w in works_of.pop(lead, ())):
                group += [other] * (other not in seen)
                seen.add(other)
        groups += [group] * bool(group)
    return groups


def _leads(source: Csl, by_all_names: bool) -> Iterator[str]:
    """Yield the surnames and titles with which a citation of the work may start."""
    for people in (source[variable] for variable in NAMES & source.keys()):
        for person in people if by_all_names else people[:1]:
            name = person.get("family") or person.get("literal") or person.get("given", "")
            # A particle may stand in the surname or beside it, and "Berg & Lund" may be a firm.
            words = [word for word in re.split(r"[\s'’-]", name) if not word.islower()]
            yield from {fold(word) for word in words[:1] + words[-1:] or [name]}
    yield from {fold(source[name]) for name in ("title", "title-short") if name in source}
    if "author" not in source or source.get("type") not in _BY_AUTHOR:
        yield ""
        yield from (fold(str(source.get(name, "")).partition(" ")[0]) for name in _STAND_INS)
