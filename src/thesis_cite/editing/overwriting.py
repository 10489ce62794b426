"""What a file would lose if an assembly took its place."""

from collections.abc import Iterator

from thesis_cite.diagnostics import Code, Diagnostic
from thesis_cite.diagnostics.hints import shorten
from thesis_cite.manuscript.binding import Binding, Note
from thesis_cite.manuscript.chapter import Chapter, is_generated
from thesis_cite.manuscript.keys import MARK, addresses
from thesis_cite.manuscript.masking import blank

_FORCE = "--force overwrites the file, and keeps it in the history."


def lost_notes(old: Chapter, new: Chapter) -> Iterator[Diagnostic]:
    present = addresses(new.text)
    notes = _distinct(old)
    served = _served(notes, _distinct(new))
    for note in notes:
        if not (note.addresses <= present if note.addresses else note in served):
            message = f"the new file would lack this note: {shorten(note.words)}"
            hint = f"Restore it in its chapter (see `thesis-cite repair`). {_FORCE}"
            yield Diagnostic(Code.LOST_CONTENT, note.place, message, hint)


def lost_text(old: Chapter, new: Chapter) -> Iterator[Diagnostic]:
    """A file without our notice is the writer's, unless it is mostly what would replace it."""
    lines, fresh = _lines(old), _lines(new)
    if not is_generated(old) and sum(map(len, lines - fresh)) > sum(map(len, lines & fresh)):
        message = "this file has text of its own, and is no earlier assembly of these chapters"
        yield Diagnostic(Code.LOST_CONTENT, old.file.place(0), message, _FORCE)


def _distinct(chapter: Chapter) -> list[Note]:
    return list({note.words: note for note in Binding([chapter]).notes if note.has_text}.values())


def _served(old: list[Note], new: list[Note]) -> set[Note]:
    """The old notes that have a successor. A new note succeeds only one, the likest first."""
    same = {note.words for note in old} & {note.words for note in new}
    served = {note for note in old if note.words in same}
    free = [note for note in new if note.words not in same]
    pairs = [(o, n) for o in old if o not in served for n in free if n.has_source_of(o)]
    taken = set()
    for before, after in sorted(pairs, key=lambda p: -p[0].share_of(p[1]) - p[1].share_of(p[0])):
        if before not in served and after not in taken:
            served.add(before)
            taken.add(after)
    return served


def _lines(chapter: Chapter) -> set[str]:
    notes = [*((d.start, d.end) for d in chapter.notes.definitions), *chapter.notes.headings]
    text = MARK.sub("", blank(chapter.text, notes)).replace("\0", "")
    return {line.strip() for line in text.split("\n")}
