"""Writes a LaTeX document for XeLaTeX and pdfLaTeX, from our template or the writer's."""

import re
from pathlib import Path

import panflute as pf

from thesis_cite.core.diagnostics import UsageError
from thesis_cite.core.files import resource
from thesis_cite.markdown.syntax import NOTICE
from thesis_cite.markdown.tree import find, meta, meta_value
from thesis_cite.writers.images import stage_images, upgrade_figures
from thesis_cite.writers.job import Files, Job, find_characters
from thesis_cite.writers.latex.assembly import PageAssembler
from thesis_cite.writers.latex.blocks import BlockWriter, write_equations, write_headings
from thesis_cite.writers.latex.characters import beyond_pdflatex, declarations, normalise
from thesis_cite.writers.latex.inlines import NoteMover, fit_inlines, move_notes_behind
from thesis_cite.writers.latex.tables import Room
from thesis_cite.writers.spans import lower_spans

_POINTS = 72.27 / 25.4
_BEGIN = re.compile(r"(?m)^[^%\n]*?(?=\\begin\s*\{document\})")
_CLASS = re.compile(r"(?ms)^[^%\n]*?\\(?:documentclass|LoadClass\w*)\s*(?:\[.*?\])?\s*\{(.*?)\}")
_HAS_CHAPTERS = dict.fromkeys(("report", "book", "scrreprt", "scrbook", "memoir"), True)
_HAS_CHAPTERS |= dict.fromkeys(("article", "scrartcl", "amsart", "elsarticle", "apa7"), False)


def write_source(job: Job, image_folder: str) -> str:
    """Return the document's text, and stage its images under their paths from it."""
    layout, doc = job.layout, job.doc
    own = job.own_template("latex")
    template = _read(own) if own else None
    _check_standard(job, own)
    chapters = _has_chapters(job, own) if own else layout.name == "thesis"
    upgrade_figures(doc)
    stage_images(job, ("png", "jpg", "pdf"), image_folder, job.scratch / image_folder)
    notes = NoteMover(doc, job.first_note)
    lower_spans(doc, "latex", first_note=job.first_note, citeproc_macro=False)
    assembly = PageAssembler(job, notes, template, chapters=chapters)
    if template and not re.search(r"highlighting-macros|common\.latex", template):
        for code in find(doc, pf.CodeBlock):
            code.classes = []

    move_notes_behind(doc)
    fit_inlines(doc)
    write_equations(doc)
    is_apa = layout.name == "apa"
    width, height = (length * _POINTS for length in layout.text_area)
    BlockWriter(
        Room(width, height, layout.font_size * 0.91), notes, job.language, apa=is_apa
    ).write(doc)
    assembly.break_pages()
    write_headings(doc, notes, chapters=chapters, apa=is_apa and not own)
    args: list[str | Path] = [
        *assembly.assemble(),
        *("--template", own or resource("templates", "latex", "document.latex")),
        f"--top-level-division={'chapter' if chapters else 'section'}",
        *("--wrap=none", "--eol=lf"),
    ]
    # Without `smart`, quotation marks stay as they are instead of becoming English ones.
    text = normalise(job.write("latex-smart", args).decode())
    return f"% {NOTICE}\n{_with_support(text)}"


def _with_support(text: str) -> str:
    """Add our commands, so that a template need not even have `header-includes`."""
    begin = _BEGIN.search(text)
    if begin is None:
        hint = "A LaTeX template is a whole document with $body$ in it."
        raise UsageError("the LaTeX template has no \\begin{document}", hint)
    files = (resource("templates", "latex", name) for name in ("support.tex", "characters.tex"))
    spelled = (chr(int(code, 16)) for code in re.findall(r"\\thesischar\{([0-9A-F]{4,5})\}", text))
    support = "\n".join(map(_read, files)) + declarations(text + "".join(spelled))
    return f"{text[: begin.end()]}{support}\n{text[begin.end() :]}"


def _check_standard(job: Job, own: Path | None) -> None:
    standard = job.layout.standard
    if standard and own:
        hint = "Let the template do it, with \\DocumentMetadata or pdfx, and drop pdf-standard."
        raise UsageError(f"PDF/{standard.upper()} cannot be added to your LaTeX template", hint)
    if standard and standard.endswith("u"):
        hint = f"Choose {standard[:-1]}b, or build the PDF with Typst."
        message = f"TeX cannot write PDF/{standard.upper()}: its math fonts lack Unicode values"
        raise UsageError(message, hint)


def _has_chapters(job: Job, template: Path) -> bool:
    """Tell by the template's class, or by the class on which a .cls file beside it builds."""
    chosen = meta(job.doc).get("documentclass")
    match = _CLASS.search(_read(template))
    name = match[1] if match and "$" not in match[1] else str(meta_value(chosen)) if chosen else ""
    own_class = template.parent / f"{name}.cls"
    if re.fullmatch(r"[\w-]+", name) and own_class.is_file():
        name = match[1] if (match := _CLASS.search(_read(own_class))) else name
    return _HAS_CHAPTERS.get(name, job.layout.name == "thesis")


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")


def render(job: Job) -> Files:
    """Return the .tex file, and its images in a folder beside it."""
    # TeX stumbles over spaces, dots and per cent signs in a path.
    stem = re.sub(r"[^A-Za-z0-9_-]+", "-", job.output.stem).strip("-") or "thesis"
    text = write_source(job, f"{stem}-images/")
    if rare := beyond_pdflatex(text):
        shown = ", ".join(f"{char} (U+{ord(char):04X})" for char in rare[:5])
        places = (place for place, _ in find_characters(job, job.doc, set(rare)) if place.file)
        job.warn(
            f"pdfLaTeX may stop at {shown}{' and more' * (len(rare) > 5)}: compile "
            f"{job.output.name} with XeLaTeX, where an installed font must have them",
            next(places, None),
        )
    beside = {job.output.parent / name: data for name, data in job.images.items()}
    return {job.output: text.encode(), **beside}
