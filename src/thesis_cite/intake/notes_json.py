"""Sources in JSON: a saved Perplexity answer, or records that have a title."""

import json
import re
from collections.abc import Iterator
from typing import Any

from thesis_cite.bibliography import Csl
from thesis_cite.bibliography.fields import field_name
from thesis_cite.bibliography.identify import bare_doi
from thesis_cite.diagnostics import Code, Diagnostic, InputError
from thesis_cite.intake.notes_text import MAX_PASSAGE, Mention, NotesText, as_passage
from thesis_cite.intake.typed.addresses import arxiv_url
from thesis_cite.intake.typed.reference import entry
from thesis_cite.manuscript.masking import Span
from thesis_cite.services.perplexity import sources_of
from thesis_cite.services.work import dig, each
from thesis_cite.storage.text import TextFile

_FENCED = re.compile(r"(?s)\s*(?:(?:`{3,}|~{3,})[^\n]*\n)?\s*(?P<json>[\[{].*[\]}])[\s`~]*")
_KEPT = frozenset(
    "type author editor title container-title issued year publisher volume issue page edition DOI "
    "URL ISBN".split()
)
_MAX_DEPTH = 8


def json_blocks(notes: NotesText) -> Iterator[tuple[Span, Any]]:
    """The whole file, or its fenced blocks. Raises InputError for a broken `.json` file."""
    text, is_json = notes.text, notes.file.path.suffix.lower() == ".json"
    try:
        yield (0, len(text)), json.loads(text)
        return
    except (ValueError, RecursionError) as error:
        if is_json:
            place = notes.file.place(getattr(error, "pos", 0))
            hint = "Save the whole answer again, or name the file .md to read it as text."
            fault = Diagnostic(Code.UNREADABLE_FILE, place, "this is not valid JSON", hint)
            raise InputError(fault) from None
    for span in notes.spans.code:
        if match := _FENCED.fullmatch(text, *span):
            try:
                yield span, json.loads(match["json"])
            except (ValueError, RecursionError):
                continue


def mentions_in_json(notes: NotesText, span: Span, value: Any) -> Iterator[Mention]:
    for csl, passages in _sources(value, 0):
        marks = (csl.get(field, "") for field in ("DOI", "URL", "title"))
        offsets = (notes.text.find(mark, *span) for mark in marks if mark)
        place = notes.file.place(next((at for at in offsets if at >= 0), span[0]))
        yield Mention(csl, place, tuple(as_passage(p[:MAX_PASSAGE]) for p in passages))


def record_of(fields: dict[str, Any]) -> Csl:
    """The fields that describe a work. A record's opinions, counts and IDs do not."""
    kept = {k: v for k, v in fields.items() if field_name(k) in _KEPT and v}
    csl = entry(kept)
    arxiv = next((v for k, v in fields.items() if re.fullmatch(r"(?i)arxiv(?:.?id)?", k)), None)
    if isinstance(arxiv, str) and re.search(r"\d{4}", arxiv):
        csl.setdefault("URL", arxiv_url(re.sub(r"(?i)^arxiv:\s*", "", arxiv)))
    if not csl.get("URL", "").startswith(("http://", "https://")):
        csl.pop("URL", None)
    if doi := bare_doi(csl.pop("DOI", "")) or bare_doi(csl.get("URL", "")):
        csl["DOI"] = doi
    if bare_doi(csl.get("URL", "")):
        del csl["URL"]
    return csl


def _sources(value: Any, depth: int) -> Iterator[tuple[Csl, list[str]]]:
    if isinstance(value, dict) and (pages := sources_of(value)):
        yield from _answered(value, pages)
    elif isinstance(value, dict) and _is_work(csl := record_of(value)):
        yield csl, ["\n".join(_lines(value))]
    elif isinstance(value, dict | list) and depth < _MAX_DEPTH:
        for item in value.values() if isinstance(value, dict) else value:
            yield from _sources(item, depth + 1)


def _is_work(csl: Csl) -> bool:
    return "DOI" in csl or ("title" in csl and ("URL" in csl or "author" in csl))


def _lines(record: dict[str, Any]) -> Iterator[str]:
    for name, value in record.items():
        texts = [v for v in (value if isinstance(value, list) else [value]) if isinstance(v, str)]
        yield from [f"{name}: {'; '.join(texts)}"] * any(texts)


def _answered(reply: dict[str, Any], pages: list[Csl]) -> Iterator[tuple[Csl, list[str]]]:
    """Each page with its snippet, and with what the answer says on its authority."""
    output = each(reply, "output")
    texts = [dig(part, "text") for item in output for part in each(item, "content")]
    texts.append(dig(reply, "choices", 0, "message", "content"))
    said = "\n\n".join(text for text in texts if isinstance(text, str))
    answer = NotesText(TextFile.of(said, ""))
    results = (result for item in output for result in each(item, "results"))
    numbered = [(dig(result, "id"), dig(result, "url")) for result in results]
    numbered += enumerate(each(reply, "citations"), 1)
    for page in pages:
        labels = (str(number) for number, url in numbered if url == page["URL"])
        cited = [passage for label in labels for passage in answer.citing(label, len(said))]
        snippet = page.get("abstract", "")
        yield {k: v for k, v in page.items() if k != "abstract"}, [snippet, *cited]
