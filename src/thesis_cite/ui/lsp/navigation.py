"""Go to definition, find references, the outline, and rename."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from lsprotocol import types

from thesis_cite.core.diagnostics import UsageError, count
from thesis_cite.core.regex import regex
from thesis_cite.markdown.blocks import headed_spans
from thesis_cite.markdown.edits import Edit, apply_edits, edit_chapter
from thesis_cite.markdown.kinds import Kind
from thesis_cite.markdown.patterns import PANDOC_KEY
from thesis_cite.markdown.prose import count_words, plain
from thesis_cite.markdown.syntax import Syntax, prose_of
from thesis_cite.markdown.tree import range_of
from thesis_cite.ui.lsp.documents import Lines, edits_between
from thesis_cite.ui.lsp.symbols import Mention, Symbol, SymbolKind, View

# Both `{#…}` and `@…` must take all of it.
_LABEL = regex(r"[^\W\d_]\w*(?:[:.-]\w+)*")
_NOTE = regex(PANDOC_KEY)


def definition(view: View, params: types.DefinitionParams) -> list[types.Location]:
    mention = view.mention_at(params.position)
    return _definitions(view, mention.symbol) if mention else []


def _definitions(view: View, symbol: Symbol) -> list[types.Location]:
    locator = view.locator
    if symbol.kind is SymbolKind.SOURCE:
        places = (source.place for source in view.sources.bibliography.select([symbol.name]))
        return [locator.location_of(place) for place in places if place.file]
    if written := [locator.location(m.name) for m in view.mentions_of(symbol) if m.defines]:
        return written
    # A heading without a label has its words as one.
    label = view.checked.index.targets.get(symbol.name) if symbol.owner is None else None
    found = range_of(label.element) if label else None
    return [locator.location_of(found.place)] if found else []


def references(view: View, params: types.ReferenceParams) -> list[types.Location]:
    mention = view.mention_at(params.position)
    symbol = mention.symbol if mention else _entry_at(view, params.position)
    if symbol is None:
        return []
    uses = [view.locator.location(m.name) for m in view.mentions_of(symbol) if not m.defines]
    return [*(_definitions(view, symbol) if params.context.include_declaration else ()), *uses]


def _entry_at(view: View, position: types.Position) -> Symbol | None:
    """Return the source in whose entry the cursor stands, in a bibliography's file."""
    if view.chapter:
        return None
    names = {
        view.project.workspace.read(path).name
        for path in view.project.bibliography_files
        if path.resolve() == view.document.resolved
    }
    entries = [s for s in view.sources.bibliography.values() if s.place.file in names]
    above = [source for source in entries if (source.place.line or 1) <= position.line + 1]
    return Symbol(SymbolKind.SOURCE, above[-1].id) if above else None


def outline(chapter: Syntax, lines: Lines) -> list[types.DocumentSymbol]:
    """Return the headings as a tree. Each has the words of its section, with its subsections."""
    prose = prose_of(chapter)
    sections = list(headed_spans(chapter.blocks))
    texts = (chapter.printed(heading.range.start, end, prose) for heading, (_, end) in sections)
    words = [count_words(plain(text)) for text in texts]
    top: list[types.DocumentSymbol] = []
    above = [(0, top)]
    for first, (heading, _) in enumerate(sections):
        later = (
            i for i in range(first + 1, len(sections)) if sections[i][0].level <= heading.level
        )
        after = next(later, len(sections))
        start, end = heading.range.start, sections[after - 1][1][1]
        children: list[types.DocumentSymbol] = []
        symbol = types.DocumentSymbol(
            plain(chapter.title_of(heading)) or "#" * heading.level,
            types.SymbolKind.String,
            lines.range(
                start, max(start + len(chapter.text[start:end].rstrip()), heading.range.end)
            ),
            lines.range(*heading.body),
            detail=count(sum(words[first:after]), "word"),
            children=children,
        )
        above = [pair for pair in above if pair[0] < heading.level]
        above[-1][1].append(symbol)
        above.append((heading.level, children))
    return top


def prepare_rename(
    view: View, params: types.PrepareRenameParams
) -> types.PrepareRenamePlaceholder | None:
    if (mention := view.mention_at(params.position)) is None:
        return None
    _renamed_mentions(view, mention.symbol)
    name = mention.name
    return types.PrepareRenamePlaceholder(
        view.lines.range(name.start, name.end), mention.symbol.name
    )


def rename(view: View, params: types.RenameParams) -> types.WorkspaceEdit | None:
    """Rename a label or a note. Raises UsageError for a name that would change a meaning."""
    if (found := view.mention_at(params.position)) is None:
        return None
    symbol, mentions = found.symbol, _renamed_mentions(view, found.symbol)
    new = params.new_name.strip().strip("@#[^]")
    if new != symbol.name:
        (_refuse_note if symbol.kind is SymbolKind.NOTE else _refuse_label)(view, mentions, new)
    edits = defaultdict(list)
    for mention in mentions:
        is_capitalised = mention.name.text[:1].isupper() and not symbol.name[:1].isupper()
        text = new[:1].upper() + new[1:] if is_capitalised else new
        edits[mention.chapter].append(Edit(mention.name.start, mention.name.end, text))
    return edit_chapters(view, edits)


def edit_chapters(view: View, edits: Mapping[Syntax, Sequence[Edit]]) -> types.WorkspaceEdit:
    files = {chapter.file: aligned(chapter, own) for chapter, own in edits.items()}
    return view.locator.workspace_edit(files, view.edit_support)


def aligned(chapter: Syntax, edits: Sequence[Edit]) -> Sequence[Edit]:
    """Return the edits, with those that keep the columns of a table in their place."""
    text = edit_chapter(chapter, edits)
    return (
        edits if text == apply_edits(chapter.text, edits) else [*edits_between(chapter.text, text)]
    )


def _renamed_mentions(view: View, symbol: Symbol) -> list[Mention]:
    if symbol.kind is SymbolKind.SOURCE:
        raise UsageError("a source keeps its ID", "Labels and notes can be renamed.")
    if faults := view.project.faults:
        raise UsageError(f"{faults[0].place}: {faults[0].message}", "Mend that first.")
    mentions = view.mentions_of(symbol)
    if symbol.kind is SymbolKind.LABEL and symbol.name not in view.labels:
        hint = f"Write {{#{symbol.name}}} after the heading, image or caption first."
        raise UsageError(f"the label {symbol.name} is not written anywhere", hint)
    return mentions


def _refuse_label(view: View, mentions: Sequence[Mention], new: str) -> None:
    old = mentions[0].symbol.name
    if not _LABEL.fullmatch(new):
        hint = "Start with a letter, and join words with one of : . - _"
        raise UsageError(f"{new!r} cannot be a label", hint)
    # The prefix decides whether a div is a figure, and whether `@…` is a reference or a source.
    kind = Kind.of_label(old)
    if kind and not (new.startswith(kind.prefix) and Kind.of_label(new) is kind):
        raise UsageError(f"{new} lacks the prefix of {old}", f"Start it with {kind.prefix}:")
    is_taken = new in view.checked.index.targets or new in view.sources.bibliography
    is_taken |= new in view.checked.index.anchors or bool(re.fullmatch(r"fn(?:ref)?\d+", new))
    if is_taken or view.mentions_of(Symbol(SymbolKind.LABEL, new)):
        raise UsageError(f"{new} is already in use", "Choose another name.")


def _refuse_note(view: View, mentions: Sequence[Mention], new: str) -> None:
    if not _NOTE.fullmatch(new):
        raise UsageError(f"{new!r} cannot be a note's label", "Use one word or a number.")
    own = {mention.chapter for mention in mentions}
    is_shared = view.project.binding.document_scope or any(c.notes.only_notes for c in own)
    for chapter in view.project.chapters:
        for other in view.mentions(chapter):
            if other.symbol.kind is not SymbolKind.NOTE or other.symbol.name != new:
                continue
            # A file of notes serves each mark that has no definition in its own file.
            is_private = other.symbol.owner is chapter and view.note(other.symbol) is not None
            is_private &= not (view.project.binding.document_scope or chapter.notes.only_notes)
            if chapter in own or (is_shared and not is_private):
                message = f"[^{new}] is already in use at {other.whole.place}"
                raise UsageError(message, "Choose another name.")
