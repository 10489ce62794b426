"""`--remove-invalid`: only what there is firm evidence against goes, and every claim stays."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby

from thesis_cite.bibliography.model import Csl
from thesis_cite.core.diagnostics import Place, ToolError
from thesis_cite.core.identifiers import DOI_PREFIX
from thesis_cite.core.regex import regex
from thesis_cite.markdown.binding import Binding, Note
from thesis_cite.markdown.edits import Edit, edit_chapter, remove_blocks
from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.patterns import written_addresses
from thesis_cite.markdown.prose import plain
from thesis_cite.markdown.syntax import Syntax, rescan
from thesis_cite.markdown.verbatim import Span
from thesis_cite.project.history import Version
from thesis_cite.project.registry import removal
from thesis_cite.project.registry.registry import Registry
from thesis_cite.project.rekeying import lost_marker, remove_keys
from thesis_cite.sources.adopt.lists import notes_before_ibid, sources_in, why_numbers_must_stay
from thesis_cite.sources.verify.run import Verification
from thesis_cite.sources.verify.verdicts import Status
from thesis_cite.sources.verify.works import is_in_print

_ADDRESS = regex(rf"<?(?:https?://|www\.|doi:\s?|{DOI_PREFIX})\S+")


@dataclass(frozen=True)
class Pruned:
    sources: list[str]
    notes: list[Place]
    #: Notes whose links are all dead, each with the reason that it stays.
    kept: list[tuple[Place, str]]
    version: Version | None


def prune(registry: Registry, verification: Verification) -> Pruned:
    """Remove invalid sources and dead notes. `registry` is the whole project's, not a part's."""
    project = registry.project
    now = {chapter.file.path.resolve(): chapter for chapter in project.chapters}
    chapters = [now.get(c.file.path.resolve(), c) for c in verification.project.chapters]
    keys = [key for key, verdict in verification.sources.items() if verdict.is_invalid]
    checked = verification.project.bibliography
    if any(
        a.text != b.text for a, b in zip(chapters, verification.project.chapters, strict=True)
    ) or any(registry.sources.get(key) != checked[key].csl for key in keys):
        raise ToolError("the project has changed while it was verified", "Run the command again.")

    faulty = [link for link, check in verification.links if check.status is Status.FAILED]
    failed = {link.readings[0] for link in faulty}
    scope = project.settings.notes.document_scope
    binding = Binding(list(dict.fromkeys([*project.chapters, *chapters])), scope)
    reported = {(link.note.place.line, link.note.chapter.text) for link in faulty if link.note}
    dead = [
        note
        for note in binding.notes
        if (note.place.line, note.chapter.text) in reported
        and {address for _, address in written_addresses(note.body)} <= failed
    ]
    referred = notes_before_ibid(binding)
    fixed = why_numbers_must_stay(binding)
    reasons = {note: _reason_to_keep(note, note in referred) or fixed for note in dead}
    gone = [note for note in dead if not reasons[note]]
    kept = [(note.place, reason) for note, reason in reasons.items() if reason]
    if not (keys or gone):
        return Pruned([], [], kept, None)
    needs = removal.retire(registry, keys)
    for chapter in binding.chapters:
        text = edit_chapter(chapter, list(_drop_notes(binding, chapter, gone, needs)))
        rest = chapter if text == chapter.text else rescan(chapter, text)
        registry.rewrite(chapter.file, edit_chapter(rest, remove_keys(rest, needs)))
    return Pruned(keys, [note.place for note in gone], kept, registry.commit("verify"))


def _reason_to_keep(note: Note, is_referred_to: bool) -> str:
    if not (sources := sources_in(note)):
        return "it says more than its source"
    if any(_outlives_its_link(found.csl) for found in sources):
        return "it names a work that may be real"
    return "the next note refers to it" if is_referred_to else ""


def _outlives_its_link(csl: Csl) -> bool:
    """Tell whether a work in a note may exist without its link. No index was asked about it."""
    return "DOI" not in csl and ("URL" not in csl or "volume" in csl or is_in_print(csl))


def _drop_notes(
    binding: Binding, chapter: Syntax, gone: list[Note], needs: Mapping[str, str]
) -> Iterator[Edit]:
    """Remove notes and their marks. A claim that loses its last source gets a placeholder."""
    backing: dict[Span, Note | bool] = {
        (marker.start, marker.end): any(citation.key not in needs for citation in marker.citations)
        for marker in chapter.markers
    }
    for owner, mark, note in binding.marks:
        if owner is chapter and note:
            start, end = note.definition.start, note.definition.end
            cites = (c for c in note.chapter.citations if start <= c.start < end)
            is_source = any(not Kind.of_label(citation.key) for citation in cites)
            is_source = is_source or bool(note.addresses or sources_in(note))
            backing[mark.start, mark.end] = note if note in gone else is_source
    runs: list[list[Span]] = []
    for span in sorted(backing):
        if not (runs and re.fullmatch(r"[ .,;]*", chapter.text[runs[-1][-1][1] : span[0]])):
            runs.append([])
        runs[-1].append(span)
    for run in runs:
        lost = [(span, each) for span in run if isinstance(each := backing[span], Note)]
        if lost and not any(backing[span] is True for span in run):
            (start, end), _ = lost[0]
            need = "; ".join(key for key, _ in groupby(_describe(note) for _, note in lost))
            yield Edit(start, end, " " + lost_marker(chapter, start, need))
            lost = lost[1:]
        yield from (Edit(*span) for span, _ in lost)
    definitions = [d for d in chapter.notes.definitions if binding.find(chapter, d.label) in gone]
    spans = [(definition.start, definition.end) for definition in definitions]
    is_all = definitions and len(definitions) == len(chapter.notes.definitions)
    yield from remove_blocks(chapter.text, [*spans, *(chapter.notes.headings if is_all else ())])


def _describe(note: Note) -> str:
    titles = (found.csl.get("title") for found in sources_in(note))
    words = _ADDRESS.sub("", plain(note.body)).strip(" .")
    return "; ".join(filter(None, titles)) or words or "a dead link"
