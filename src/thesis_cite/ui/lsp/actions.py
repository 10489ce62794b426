"""Quick fixes. None writes a file: each gives an edit, which the writer sees and can undo."""

import contextlib
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from lsprotocol import types

from thesis_cite.bibliography.identity import is_only_an_address
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import InputError, UsageError, count
from thesis_cite.core.files import read_or_none
from thesis_cite.core.regex import regex
from thesis_cite.core.text import TextFile, text_of
from thesis_cite.markdown.edits import Edit, edit_chapter
from thesis_cite.markdown.links import definition_spans
from thesis_cite.markdown.notes import format_definition
from thesis_cite.markdown.patterns import ID
from thesis_cite.markdown.syntax import Syntax
from thesis_cite.markdown.verbatim import Span, blank, paragraph_at
from thesis_cite.project.loading import Project
from thesis_cite.project.registry.registry import Registry
from thesis_cite.services import Services
from thesis_cite.sources.adding import Finder, FoundWork
from thesis_cite.sources.adopt.lists import TypedLists
from thesis_cite.sources.adopt.run import ChapterText, adopt
from thesis_cite.sources.identifying import Identifier
from thesis_cite.sources.joining import Joiner
from thesis_cite.sources.typed.addresses import (
    Answers,
    find_addresses,
    identifier_of,
    is_placeholder,
)
from thesis_cite.sources.typed.citations import Cite, find_citations, marker
from thesis_cite.ui.lsp.checking import NAME
from thesis_cite.ui.lsp.documents import edits_between
from thesis_cite.ui.lsp.hints import short_name
from thesis_cite.ui.lsp.navigation import edit_chapters
from thesis_cite.ui.lsp.projects import FORESEEN
from thesis_cite.ui.lsp.reviewing import review_actions
from thesis_cite.ui.lsp.symbols import Mention, SymbolKind, View

ADD, ADOPT = f"{NAME}.add", f"{NAME}.adopt"

_SUGGESTED = regex(r"(?m)^Did you mean (?:\[\^(?P<note>[^\]]+)\], |(?P<name>\S+)\? )")
# A tag, attributes or a link's target that has not ended.
_OPEN_MARKUP = regex(r"(?:<[a-zA-Z][^<>]*|\{[^{}]*|\]\([^()]*)\Z")
_UNDEFINED = (Code.UNDEFINED_CITATION, Code.UNDEFINED_REFERENCE, Code.UNDEFINED_NOTE)


class Proposal(NamedTuple):
    """What a command would change, and what the writer is told once it has."""

    texts: dict[TextFile, str]
    message: str

    def edit(self, view: View) -> types.WorkspaceEdit:
        edits = {file: edits_between(file.text, text) for file, text in self.texts.items()}
        return view.locator.workspace_edit(edits, view.edit_support)


def code_actions(view: View, params: types.CodeActionParams) -> list[types.CodeAction]:
    if (chapter := view.chapter) is None:
        return []
    actions: list[types.CodeAction] = []
    can_adopt = False
    for fault in params.context.diagnostics:
        start, end = map(view.lines.offset, (fault.range.start, fault.range.end))
        fixes: list[tuple[str, Edit]] = []
        if fault.code in _UNDEFINED:
            # The fault may be a keystroke old, so its name must still stand at its place.
            names = {name.strip("#[^]") for name in fault.message.partition("\n")[0].split()}
            near = (
                m for m in view.mentions(chapter) if m.whole.start < end and start < m.whole.end
            )
            for mention in (m for m in near if _written(m) in names):
                fixes += _mend_name(view, mention, fault.message)
                can_adopt |= mention.symbol.name.lower().startswith(("doi:", "arxiv:"))
        elif fault.code == Code.HANDWRITTEN_CITATION:
            can_adopt = True
            with contextlib.suppress(*FORESEEN):
                fixes += _adopt_one(view.project, chapter, (start, end))
        for index, (title, edit) in enumerate(fixes):
            change = edit_chapters(view, {chapter: [edit]})
            kind = types.CodeActionKind.QuickFix
            actions.append(types.CodeAction(title, kind, [fault], not index, edit=change))
    actions += review_actions(view, chapter, params)
    uri = view.document.uri
    if can_adopt:
        actions.append(_command("Adopt all typed citations and references", ADOPT, uri))
    start, end = map(view.lines.offset, (params.range.start, params.range.end))
    for (first, last), found in _identifiers(chapter, paragraph_at(chapter.text, start)[0], end):
        if first <= end and start <= last:
            title = f"Add {found.value} to the bibliography, and cite it"
            actions.append(_command(title, ADD, uri, chapter.text[first:last], first))
    return actions


def _written(mention: Mention) -> str:
    return mention.citation.key if mention.citation else mention.name.text


def _command(title: str, name: str, *arguments: object) -> types.CodeAction:
    command = types.Command(title=title, command=name, arguments=list(arguments))
    return types.CodeAction(title, types.CodeActionKind.QuickFix, command=command)


def _mend_name(view: View, mention: Mention, message: str) -> Iterator[tuple[str, Edit]]:
    symbol, chapter, whole = mention.symbol, mention.chapter, mention.whole
    if suggested := _SUGGESTED.search(message):
        name = suggested["note"] or suggested["name"]
        edit = Edit(mention.name.start, mention.name.end, name)
        if mention.citation:
            edit = Edit(whole.start, whole.end, mention.citation.spell(name))
        sources = view.sources.bibliography.select([name] * (symbol.kind is SymbolKind.SOURCE))
        yield f"Change to {name}" + "".join(f" ({short_name(s.csl)})" for s in sources), edit
    if symbol.kind is not SymbolKind.NOTE:
        return
    binding, label = view.project.binding, symbol.name
    is_defined = any(found.label == label for found in chapter.notes.definitions)
    if colonless := binding.without_colon.get((chapter, label)):
        yield f"Add the colon to [^{label}]", Edit(colonless.end, colonless.end, ":")
    elif not (is_defined or chapter.is_settings or binding.listed_labels(chapter, label)):
        yield f"Add a definition of [^{label}]", _new_definition(chapter, label)


def _new_definition(chapter: Syntax, label: str) -> Edit:
    """Start a definition below the file's last one, or else at its end."""
    text, ends = chapter.text, [d.end for d in chapter.notes.definitions if not d.prefix]
    end = ends[-1] if ends else len(text.rstrip("\n"))
    # Text directly below it would become the note's.
    gap = "\n" * bool(text[end + 1 :].partition("\n")[0].strip())
    return Edit(end, end, f"\n\n{format_definition(label, '')}{gap}")


def _adopt_one(project: Project, chapter: Syntax, fault: Span) -> Iterator[tuple[str, Edit]]:
    """Yield the marker that `adopt` would write here, if the bibliography has its sources."""
    registry, text = Registry(project), ChapterText(chapter)
    lists = TypedLists(registry)
    start, end = paragraph_at(chapter.text, fault[0])
    resolve = partial(lists.resolve, lists.list_for(chapter, start))
    for typed in find_citations(text.without([])[start:end], resolve):
        first, last = start + typed.start, start + typed.end
        is_here = first < fault[1] and fault[0] < last and not text.obstacle(first, last)
        if is_here and typed.marker and not set(registry.added) & set(ID.findall(typed.marker)):
            yield f"Change to {typed.marker}", Edit(first, last, typed.marker)


def _identifiers(chapter: Syntax, start: int, end: int) -> Iterator[tuple[Span, Identifier]]:
    """Yield the DOIs and arXiv IDs that a marker can replace, up to the end of the paragraph."""
    taken = [*definition_spans(chapter), *(span for m in chapter.markers for span in m.spans)]
    prose = blank(chapter.prose, taken)
    text = ChapterText(chapter)
    for address in find_addresses(prose[start : max(paragraph_at(prose, end)[1], end)]):
        first, last = start + address.start, start + address.end
        found = None if is_placeholder(address.fields) else identifier_of(address.fields)
        if found and address.is_plain and not address.text:
            is_link = prose[first] == "["
            is_bracketed = prose[first - 1 : first] + prose[last : last + 1] in ("<>", "()", "[]")
            is_target = _OPEN_MARKUP.search(prose, start, first)
            if not is_target and (is_link or not text.obstacle(first, last)):
                yield (first - is_bracketed, last + is_bracketed), found


class _UnsavedRegistry(Registry):
    """Gives out IDs as the commands do, but returns texts and leaves the lock to the next build."""

    def __init__(self, project: Project) -> None:
        if project.faults:
            raise InputError(*project.faults)
        super().__init__(project)
        # A command in a terminal may have given out IDs that the open file does not show yet.
        for path in project.bibliography_files:
            self.reserve(ID.findall(text_of(read_or_none(path))))

    def new_texts(self) -> dict[TextFile, str]:
        """Return the changed files, the sources first: no marker should be without its entry."""
        lists = {found.file: text for found, text in self._list_texts() if text != found.file.text}
        return lists | self.texts


def _find_pasted(view: View, written: str, near: int) -> tuple[Syntax, Span, Identifier]:
    """Find an identifier again. The writer may have typed on since the action was offered."""
    chapter = view.chapter
    every = _identifiers(chapter, 0, len(chapter.text)) if chapter else ()
    found = [
        (span, each) for span, each in every if chapter and chapter.text[slice(*span)] == written
    ]
    if not (chapter and found):
        raise UsageError(f"{written} is no longer in the text")
    return chapter, *min(found, key=lambda pair: abs(pair[0][0] - near))


def look_up(view: View, written: str, near: int) -> FoundWork:
    """Find a pasted identifier's work in the bibliography, or else ask the services."""
    identifier = _find_pasted(view, written, near)[2]
    with Services(view.project.root) as services:
        return Finder(_UnsavedRegistry(view.project), services, None).of(identifier)


def add(view: View, work: FoundWork, written: str, near: int) -> Proposal:
    chapter, (start, end), _ = _find_pasted(view, written, near)
    registry = _UnsavedRegistry(view.project)
    key = registry.find(work.csl) if work.key else None
    if key is None:
        key = Joiner(registry).register(work.csl)
    elif is_only_an_address(registry.sources[key]):
        registry.complete(key, work.csl)
    cited = marker([Cite(key)], chapter.text[end : end + 1])
    registry.rewrite(chapter.file, edit_chapter(chapter, [Edit(start, end, cited)]))
    texts, name = registry.new_texts(), short_name(registry.sources[key])
    done = f"Added {name} as {key}." if registry.added else f"{name} is {key}."
    return Proposal(texts, " ".join([done, *work.remarks, *_to_save(view, list(texts))]))


def adopt_all(view: View, answers: Answers) -> Proposal:
    registry = _UnsavedRegistry(view.project)
    done = adopt(registry, answers)
    texts = registry.new_texts()
    lines = [
        f"{count(done.citations, 'citation')}, {count(done.notes, 'source note')} and "
        f"{count(done.references, 'reference')} converted; {len(done.left):,} left as typed.",
        *(f"{left.place}: {left.written}: {left.why}." for left in done.left[:3]),
        *_to_save(view, list(texts)),
    ]
    return Proposal(texts, " ".join(lines))


def _to_save(view: View, files: Sequence[TextFile]) -> list[str]:
    others = [file.name for file in files if file.path.resolve() != view.document.resolved]
    return [f"Save {', '.join(others)} too."] if others else []
