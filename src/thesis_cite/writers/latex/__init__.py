"""Writes a LaTeX document for XeLaTeX and pdfLaTeX, from our template or the writer's."""

import re
from dataclasses import dataclass
from pathlib import Path

import panflute as pf

from thesis_cite.core.diagnostics import UsageError
from thesis_cite.core.files import is_file, resource
from thesis_cite.core.regex import regex
from thesis_cite.markdown.syntax import NOTICE
from thesis_cite.markdown.tree import find
from thesis_cite.writers.images import stage_images, upgrade_figures
from thesis_cite.writers.job import Files, Job, find_characters
from thesis_cite.writers.latex import apparatus
from thesis_cite.writers.latex.assembly import PageAssembler, own_preamble
from thesis_cite.writers.latex.biblatex import Database, write_citations
from thesis_cite.writers.latex.blocks import BlockWriter
from thesis_cite.writers.latex.characters import beyond_pdflatex, declarations, normalise
from thesis_cite.writers.latex.classes import Companions, DocumentClass, read_tex
from thesis_cite.writers.latex.counters import Counters, has_raw_tex, refer_by_label
from thesis_cite.writers.latex.equations import write_equations
from thesis_cite.writers.latex.headings import write_headings
from thesis_cite.writers.latex.inlines import NoteMover, fit_inlines, move_notes_behind
from thesis_cite.writers.latex.review import write_marks
from thesis_cite.writers.latex.tables import Room
from thesis_cite.writers.review import has_marks, prepare_colours
from thesis_cite.writers.spans import lower_spans

_POINTS = 72.27 / 25.4
# The text of LaTeX's `book` is this many times as wide as its type is high. Few classes give less.
_NARROW = 32.5
# We have applied these already, and TeX knows them only with siunitx.
_UNIT_SETUP = regex(r"(?m)^[^%\n]*?(?=\\(?:DeclareSIUnit|sisetup)\b)")
_NO_UNIT_SETUP = r"\providecommand{\DeclareSIUnit}[3][]{}\providecommand{\sisetup}[1]{}"
_BEGIN = regex(r"(?m)^[^%\n]*?(?=\\begin\s*\{document\})")
# The files of commands that only some documents need, each with the commands that ask for it.
_SUPPORT = {
    "floats.tex": r"\\thesisbeforefloat",
    "apparatus.tex": r"\\thesispages|\\begin\{thesis(?:statement|assertion|algorithm|column|ownpage"
    r"|dedication|epigraph|terms|index)\}",
    "papers.tex": r"\\thesispaper",
    "review.tex": r"\\thesisreview|\\thesismarked|\\begin\{thesischanged\}",
}


@dataclass(frozen=True)
class Source:
    text: str
    bibliography: str
    """The text of the .bib file, if biblatex formats the citations."""
    beside: dict[str, bytes]
    """That file, and those of a document class, by their paths from the document."""


def write_source(job: Job, stem: str) -> Source:
    """Write the document, and stage its images. `stem` starts the names of the files beside it."""
    layout, doc, restart = job.layout, job.doc, job.settings.notes.restart
    own = job.own_template("latex")
    template = read_tex(own) if own else None
    _check_standard(job, own)
    companions = Companions(job, own)
    chosen = companions.find_class(template)
    companions.follow(f"{template or ''}\n{own_preamble(doc)}")
    chapters = layout.name == "thesis"
    chapters = chosen.has_chapters(otherwise=chapters) if chosen else chapters
    upgrade_figures(doc)
    if is_reviewed := has_marks(doc):
        prepare_colours(doc)
    is_raw = bool(own) or has_raw_tex(doc)
    if is_raw:  # Under a scheme, a reference prints a heading's whole path, which \ref does not.
        refer_by_label(doc, sections=not layout.heading_numbers)
    numbered = (h for h in find(doc, pf.Header) if h.level == 1 and "number" in h.attributes)
    counters = Counters(numbered if is_raw and layout.by_chapter else ())
    apparatus.prepare(doc, counts_notes=layout.biblatex)
    stage_images(job, ("png", "jpg", "pdf"), f"{stem}-images/", job.scratch / f"{stem}-images")
    notes = NoteMover(doc, job.first_note, restart=restart, counts=layout.biblatex)
    lower_spans(doc, "latex", first_note=job.first_note, restart=restart, citeproc_macro=False)
    assembly = PageAssembler(job, notes, template, chosen, chapters=chapters)
    database = write_citations(job, f"{stem}-sources.bib") if layout.biblatex else None
    if template and not re.search(r"highlighting-macros|common\.latex", template):
        for code in find(doc, pf.CodeBlock):
            code.classes = []

    move_notes_behind(doc)
    fit_inlines(doc)
    write_equations(doc, counters)
    BlockWriter(job, _room(job, None if own else chosen), notes, chapters=chapters).write(counters)
    assembly.break_pages()
    is_apa, pins = layout.name == "apa" and not own, is_raw and bool(layout.heading_numbers)
    write_headings(job, notes, counters, chapters=chapters, apa=is_apa, pins=pins)
    args: list[str | Path] = [
        *assembly.assemble(),
        *("--template", own or resource("templates", "latex", "document.latex")),
        f"--top-level-division={'chapter' if chapters else 'section'}",
        *("--wrap=none", "--eol=lf"),
    ]
    if is_reviewed:
        write_marks(doc)
    # Without `smart`, quotation marks stay as they are instead of becoming English ones.
    text = normalise(job.write("latex-smart", args).decode())
    if database and database.style:
        companions.follow(f"{{{database.style}}}")
    beside = companions.files | ({database.file: database.text.encode()} if database else {})
    text = f"% {NOTICE}\n{_with_support(text, database)}"
    return Source(text, database.text if database else "", beside)


def _room(job: Job, chosen: DocumentClass | None) -> Room:
    """Return the room for tables. Where a class sets the margins, assume narrow lines."""
    size = job.layout.font_size
    width, height = (length * _POINTS for length in job.layout.text_area)
    if chosen and "margins" not in job.values:
        width, height = min(width, _NARROW * size), min(height, 1.4 * _NARROW * size)
    return Room(width, height, size * 0.91)


def _with_support(text: str, database: Database | None) -> str:
    """Add our commands, so that a template need not even have `header-includes`."""
    begin = _BEGIN.search(text)
    if begin is None:
        hint = "A LaTeX template is a whole document with $body$ in it."
        raise UsageError("the LaTeX template has no \\begin{document}", hint)
    names = ["support.tex", *(name for name, used in _SUPPORT.items() if re.search(used, text))]
    parts = [read_tex(resource("templates", "latex", name)) for name in (*names, "characters.tex")]
    if database:
        parts[-1:-1] = database.preamble, read_tex(resource("templates", "latex", "biblatex.tex"))
    spelled = (chr(int(code, 16)) for code in re.findall(r"\\thesischar\{([0-9A-F]{4,5})\}", text))
    printed = text + "".join(spelled) + (database.text if database else "")
    support = "\n".join(parts) + declarations(printed)
    preamble = text[: begin.end()]
    if "siunitx" not in preamble and (setup := _UNIT_SETUP.search(preamble)):
        preamble = preamble[: setup.end()] + _NO_UNIT_SETUP + preamble[setup.end() :]
    return f"{preamble}{support}\n{text[begin.end() :]}"


def _check_standard(job: Job, own: Path | None) -> None:
    standard = job.layout.standard
    if standard and own:
        hint = "Let the template do it, with \\DocumentMetadata or pdfx, and drop pdf-standard."
        raise UsageError(f"PDF/{standard.upper()} cannot be added to your LaTeX template", hint)
    if standard and standard.endswith("u"):
        hint = f"Choose {standard[:-1]}b, or build the PDF with Typst."
        message = f"TeX cannot write PDF/{standard.upper()}: its math fonts lack Unicode values"
        raise UsageError(message, hint)


def render(job: Job) -> Files:
    """Return the .tex file, and beside it all that it needs to compile."""
    # TeX stumbles over spaces, dots and per cent signs in a path.
    stem = re.sub(r"[^A-Za-z0-9_-]+", "-", job.output.stem).strip("-") or "thesis"
    source = write_source(job, stem)
    if rare := beyond_pdflatex(source.text + source.bibliography):
        shown = ", ".join(f"{char} (U+{ord(char):04X})" for char in rare[:5])
        places = (place for place, _ in find_characters(job, job.doc, set(rare)) if place.file)
        job.warn(
            f"pdfLaTeX may stop at {shown}{' and more' * (len(rare) > 5)}: compile "
            f"{job.output.name} with XeLaTeX, where an installed font must have them",
            next(places, None),
        )
    beside = {job.output.parent / name: data for name, data in (source.beside | job.images).items()}
    # An output in the project's own folder has its class beside it already.
    copies = {path: data for path, data in beside.items() if not _is_input(job, path)}
    return {job.output: source.text.encode(), **copies}


def _is_input(job: Job, path: Path) -> bool:
    inputs = (known for known, digest in job.inputs.items() if digest)
    return is_file(path) and any(path.samefile(known) for known in inputs)
