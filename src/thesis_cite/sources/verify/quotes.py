"""Whether each direct quote is in its source, and each cited page is right."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain

from thesis_cite.bibliography.model import Bibliography, Csl
from thesis_cite.bibliography.text import fold
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import InputError, shorten
from thesis_cite.core.regex import regex
from thesis_cite.markdown.citations import Citation
from thesis_cite.sources.evidence.passages import is_foreign, language_of_source
from thesis_cite.sources.evidence.quotes import Hit, find_quote
from thesis_cite.sources.evidence.record import Evidence, evidence_for
from thesis_cite.sources.fulltext.library import Library
from thesis_cite.sources.fulltext.numbering import Pages, cited_pages, page_range
from thesis_cite.sources.fulltext.pages import FullText, TextKind
from thesis_cite.sources.verify.negations import changed_negation
from thesis_cite.sources.verify.statements import Certainty, Quote, Statement
from thesis_cite.sources.verify.verdicts import Check, Status, not_checked, worst

# Shorter ones are terms and scare quotes, unless a page is given right behind them.
_FEWEST_WORDS, _FEWEST_WITH_A_PAGE = 5, 3
# From here on, a passage is what the writer meant to quote.
_ALTERED = 80
_NAMES_A_THING = regex(
    r"(?i)\b(?:(?:en)?titled|title|called|named|termed|dubbed|known as|so-called|heading|headline"
    r"|titel|betitelt|überschrift|sogenannte[nmrs]?|sog\.|namens)[ ,]*\Z"
)
# 'In her paper "…"' goes on with a title as often as with a quote.
_MAY_NAME_A_THING = regex(
    r"(?i)\b(?:book|article|paper|essay|chapter|question|query|string|search(?:ed)? for"
    r"|buch|aufsatz|artikel|kapitel|frage)[ ,]*\Z"
)
_TRANSLATED = regex(
    r"(?i)\b(?:my|own|our|author['’]s) translation|translated by|\btransl?\.|\bübers(?:\.|etz)"
)
_SMALL_WORDS = frozenset("a an and as at but by for from in into of on or the to with".split())
_WHERE = {TextKind.ABSTRACT: "the abstract of {}", TextKind.NOTES: "your notes on {}"}
#: What counts as a word in a quote's length. In Chinese and Japanese, each sign does.
QUOTED_WORD = regex(r"[\u3040-\u9fff]|[^\W_]+(?:['’-]\w+)*")
_PARTS_OF_WHOLES = ("article-journal", "article-magazine", "chapter", "paper-conference", "review")


@dataclass
class QuoteChecker:
    bibliography: Bibliography
    library: Library
    drafted: Sequence[Evidence] = ()
    _texts: dict[str, FullText | str] = field(default_factory=dict)
    _further_texts: dict[str, list[FullText | str]] = field(default_factory=dict)
    _languages: dict[str, str] = field(default_factory=dict)

    def checks(self, statement: Statement) -> Iterator[Check]:
        citations = self._known(statement.citations)
        checks = [
            replace(check, place=statement.chapter.file.place(quote.start, quote.end))
            for quote in statement.quotes
            if self._is_quote(quote, cited := self._known(quote.borrowed) or citations)
            for check in self._check(quote, cited, statement)
        ]
        if not checks:
            checks = [c for citation in citations for c in self._check_drafted(citation, statement)]
        yield from checks
        settled = {check.key for check in checks if check.page}
        for citation in citations:
            yield from () if citation.key in settled else self._check_range(citation)

    def full_text(self, key: str) -> FullText | str:
        """Return a source's full text, or why there is none."""
        if key not in self._texts:
            try:
                text = self.library.full_text(key) or next(iter(self._further(key)), None)
                self._texts[key] = text or f"there is no sources/{key}.pdf"
            except InputError as error:
                fault = error.diagnostics[0]
                self._texts[key] = f"{fault.file}: {fault.message}. {fault.hint}".rstrip(". ")
        return self._texts[key]

    def _further(self, key: str) -> list[FullText | str]:
        if key not in self._further_texts:
            self._further_texts[key] = list(self.library.further_texts(key))
        return self._further_texts[key]

    def best_texts(self, key: str) -> list[FullText]:
        """Return the full text, else the excerpts."""
        texts = self.all_texts(key)
        return texts if isinstance(self.full_text(key), str) else texts[:1]

    def is_foreign(self, sentence: str, key: str) -> bool:
        """Tell whether a sentence is in another language than the source's text."""
        texts = self.best_texts(key)
        if texts and key not in self._languages:
            self._languages[key] = language_of_source(texts[0])
        return bool(texts) and is_foreign(sentence, self._languages[key])

    def all_texts(self, key: str) -> list[FullText]:
        text = self.full_text(key)
        texts = [] if isinstance(text, str) else [text]
        with contextlib.suppress(InputError):
            texts += self.library.excerpts(key)
        return texts

    def _known(self, citations: Sequence[Citation]) -> list[Citation]:
        return [
            replace(citation, key=owners[0])
            for citation in citations
            if (owners := self.bibliography.owners(citation.key))
        ]

    @cached_property
    def _titles(self) -> set[str]:
        fields = ("title", "container-title")
        titles = [s.csl.get(name, "") for s in self.bibliography.values() for name in fields]
        return {fold(part) for title in titles for part in (title, re.split("[:.] ", title)[0])}

    def _is_quote(self, quote: Quote, citations: Sequence[Citation]) -> bool:
        words = QUOTED_WORD.findall(quote.text)
        if quote.is_block:
            return bool(words)
        is_firm = quote.certainty is Certainty.FIRM
        has_page = is_firm and any(cited_pages(c.suffix) for c in citations)
        if len(words) < (_FEWEST_WITH_A_PAGE if has_page else _FEWEST_WORDS):
            return False
        is_title_case = all(w[0].isupper() or w[0].isdigit() or w in _SMALL_WORDS for w in words)
        is_title_case &= words[0][0].isupper() and not quote.text.isupper()
        return not (
            is_title_case or _NAMES_A_THING.search(quote.lead) or fold(quote.text) in self._titles
        )

    def _check(
        self, quote: Quote, citations: Sequence[Citation], statement: Statement
    ) -> list[Check]:
        """Look for a quote in its sources. One source of a group is enough."""
        shown = f'"{shorten(quote.text, 80)}"'
        if not citations:
            hint = "`thesis-cite adopt` turns a source note into an entry."
            message = f"{shown} is not checked: its source is not in the bibliography"
            return [not_checked(message, hint)]
        found: list[list[Check]] = []
        nearest: list[tuple[str, Hit]] = []
        doubts = []
        for citation in citations:
            text = self.full_text(citation.key)
            if isinstance(text, str):
                doubts.append(text)
            elif text.is_ocr:
                doubts.append(f"the full text of {citation.key} was read by OCR, which errs")
            elif text.is_partial:
                doubts.append(f"a part of the full text of {citation.key} is missing or a scan")
            for each in chain(self.all_texts(citation.key), self._searched(citation.key, doubts)):
                search = find_quote(each, quote.text)
                if search.found:
                    check = _found(each, search.found, citation, self._is_reprint(each))
                    found.append(_unless_negated(check, quote, search.found, statement.sentence))
                    break
                nearest += [(citation.key, search.nearest)] if search.nearest else []
        if found:
            return max(found, key=lambda each: list(Status).index(worst(c.status for c in each)))
        key, hit = max(nearest, key=lambda pair: pair[1].likeness, default=(citations[0].key, None))
        is_near = hit and hit.likeness >= _ALTERED
        certainty = quote.certainty
        if _MAY_NAME_A_THING.search(quote.lead):
            has_page = any(cited_pages(c.suffix) for c in citations)
            certainty = min(certainty, Certainty.LIKELY if has_page else Certainty.LOOSE)
        if _TRANSLATED.search(statement.remarks):
            doubts.append("it is a translation")
        elif not is_near and any(self.is_foreign(quote.text, c.key) for c in citations):
            doubts.append("it seems to be in another language than its source")
        elif certainty < (Certainty.LIKELY if is_near else Certainty.FIRM):
            doubts.append(f"it is not in {key}, but may not be meant as a quote from it")
        hint = f'The nearest passage{_at(hit)} is: "{shorten(hit.passage, 400)}"' if hit else ""
        if doubts:
            check = not_checked(f"{shown} is not checked: {doubts[0]}", hint if is_near else "")
            return [_with_passage(check, key, hit if is_near else None)]
        names = " or ".join(dict.fromkeys(citation.key for citation in citations))
        hint = hint or "Nothing in the source is like it."
        check = Check(f"{shown} is not in {names}", Code.QUOTE_NOT_FOUND, hint)
        return [_with_passage(check, key, hit)]

    def _searched(self, key: str, doubts: list[str]) -> Iterator[FullText]:
        """Yield a source's further PDFs. One that cannot be read in full adds a doubt."""
        for text in self._further(key):
            if isinstance(text, str) or text.is_partial:
                doubts.append(text if isinstance(text, str) else f"a PDF of {key} is partly a scan")
            if not isinstance(text, str):
                yield text

    def _is_reprint(self, text: FullText) -> bool:
        """Tell whether a file counts from 1, where the entry gives the journal's first page."""
        first = self.bibliography[text.key].csl.get("page", "").partition("-")[0]
        printed = [page.printed for page in text.pages]
        # Five digits and more are an article's ID.
        return first.isdecimal() and len(first) < 5 and "1" in printed and first not in printed

    def _check_drafted(self, citation: Citation, statement: Statement) -> Iterator[Check]:
        """Check the recorded evidence. Sentence or source may have changed, so nothing fails."""
        key, texts = citation.key, self.all_texts(citation.key)
        pages = cited_pages(citation.suffix)
        records = evidence_for(self.drafted, key, statement.sentence)
        # A sentence may have been drafted twice, from two pages.
        here = [each for each in records if pages and each.page.partition("–")[0] in pages]
        for evidence in here or records:
            hits = [hit for each in texts for hit in find_quote(each, evidence.quote).found]
            hit = _on_pages(hits, pages) or next(iter(hits), None)
            if hit is None:
                check = not_checked(f"the words that this was drafted from are not in {key} now")
                yield replace(check, key=key, passage=evidence.quote)
            elif pages and hit.pages[0].printed and not _on_pages(hits, pages):
                message = f"this was drafted from words{_at(hit)} of {key}, but cites another page"
                yield _with_passage(not_checked(message), key, hit)
            else:
                message = f"It was drafted from these words in the {evidence.kind} of {key}."
                yield _with_passage(Check(message), key, hit)

    def _check_range(self, citation: Citation) -> Iterator[Check]:
        pages, span = cited_pages(citation.suffix), _range_of(self.bibliography[citation.key].csl)
        if not (pages and pages.is_certain):
            return
        if not span:
            yield from self._check_length(citation.key, pages)
            return
        outside = [cited.start for cited in pages.spans if cited.start not in span]
        text = self.full_text(citation.key) if outside else ""
        # The writer may be reading a preprint, which counts its own pages.
        printed = () if isinstance(text, str) else [page.printed for page in text.pages]
        if any(str(number) not in printed for number in outside):
            message = (
                f"{citation.key} has no page {outside[0]}: it runs from {span[0]} to {span[-1]}"
            )
            hint = "Cite the number that is printed on the page, or correct the entry's pages."
            yield Check(message, Code.WRONG_PAGE, hint, key=citation.key)

    def _check_length(self, key: str, pages: Pages) -> Iterator[Check]:
        """Report a page past the file's end. The file may be a part, so nothing fails."""
        text = self.full_text(key)
        last = "" if isinstance(text, str) else text.pages[-1].printed or ""
        if last.isdecimal() and any(cited.start > int(last) for cited in pages.spans):
            message = f"page {pages.written} is not checked: the file of {key} ends on page {last}"
            yield replace(not_checked(message), key=key)


def _found(text: FullText, hits: Sequence[Hit], citation: Citation, is_reprint: bool) -> Check:
    key, pages = citation.key, cited_pages(citation.suffix)
    where = _WHERE.get(text.kind, "{}").format(key)
    right = _on_pages(hits, pages)
    hit = right or hits[0]
    if text.kind is TextKind.NOTES:
        message = f"the quote is in {where}, but there is no full text to check it in"
        check = not_checked(message, f"Put the source at sources/{key}.pdf.")
    elif right or not (pages and pages.is_certain):
        how = ", as OCR reads it" * any(page.is_ocr for page in hit.pages)
        check = Check(f"The quote is in {where}{_at(hit)}{how}.")
    elif not is_reprint and all(page.printed for each in hits for page in each.pages):
        places = " and ".join(dict.fromkeys(each.printed for each in hits[:5]))
        message = f"the quote is on page {places} of {key}, not on {pages.written}"
        hint = f"Cite page {hit.printed}. If the file is another edition, see `page-offsets`."
        check = Check(message, Code.WRONG_PAGE, hint)
    else:
        hint = f"If printed = sheet + N, add to thesis.yaml: page-offsets: {{{key}: N}}"
        message = f"the quote is in {where}{_at(hit)}, but its printed page is not known"
        check = not_checked(message, hint if hit.pages[0].sheet else "")
    return _with_passage(check, key, hit)


def _unless_negated(check: Check, quote: Quote, hits: Sequence[Hit], sentence: str) -> list[Check]:
    """Doubt a found quote that drops or adds a negation. What is said of its page stands too."""
    words = [changed_negation(quote.text, hit, sentence) for hit in hits]
    if not all(words):
        return [check]
    message = f'the quote is in {check.key}, but it drops or adds the negation "{words[0]}"'
    hint = f'Make sure that it keeps the sense of: "{shorten(hits[0].context, 400)}"'
    if check.code is Code.NOT_CHECKED:
        message += f". Also, {check.message}"
    doubt = replace(check, message=message, code=Code.NOT_CHECKED, hint=hint)
    return [doubt, replace(check, passage="")] if check.code is Code.WRONG_PAGE else [doubt]


def _range_of(csl: Csl) -> range | None:
    """Return an entry's pages if it gives a range. One number may be an article's ID."""
    span = page_range(csl.get("page", ""))
    return span if span and len(span) > 1 and csl.get("type") in _PARTS_OF_WHOLES else None


def _on_pages(hits: Sequence[Hit], pages: Pages | None) -> Hit | None:
    cited = (h for h in hits if pages and any(p.printed and p.printed in pages for p in h.pages))
    return next(cited, None)


def _with_passage(check: Check, key: str, hit: Hit | None) -> Check:
    if hit is None:
        return replace(check, key=key)
    page = hit.pages[0]
    return replace(check, key=key, passage=hit.context, page=page.printed, sheet=page.sheet)


def _at(hit: Hit) -> str:
    if all(page.printed for page in hit.pages):
        return f" on page {hit.printed}"
    return f" on sheet {hit.pages[0].sheet}" if hit.pages[0].sheet else ""
