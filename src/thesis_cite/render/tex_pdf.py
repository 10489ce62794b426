"""A PDF by way of LaTeX."""

import re
import shutil
import unicodedata
from pathlib import Path

import panflute as pf

from thesis_cite.diagnostics import Code, ToolError
from thesis_cite.pandoc import run_program
from thesis_cite.passes.tree import find
from thesis_cite.render.job import Files, Job
from thesis_cite.render.latex.log import Log
from thesis_cite.render.latex.source import write_source

_NAME = "thesis-cite-document"
_MOST_RUNS = 6
# No date or random identifier, so that the same text gives the same file.
_UNDATED = {
    "pdflatex": r"\pdfinfoomitdate=1 \pdftrailerid{}\pdfsuppressptexinfo=-1 ",
    "lualatex": r"\pdfvariable suppressoptionalinfo 767 ",
    "xelatex": "",
}


def render(job: Job) -> Files:
    engine = job.layout.engine
    program = shutil.which(engine)
    if program is None:
        hint = "Install TeX Live or MiKTeX, or drop pdf-engine to build the PDF with Typst."
        raise ToolError(f"{engine} was not found", hint)
    written = " ".join(element.text for element in find(job.doc, (pf.Str, pf.Code, pf.CodeBlock)))
    text, images = write_source(job, "thesis-cite-images/")
    for name, data in {f"{_NAME}.tex": text.encode(), **images}.items():
        (job.scratch / name).parent.mkdir(exist_ok=True)
        (job.scratch / name).write_bytes(data)
    log = _compile(job, program, text)
    for char in log.missing_characters():
        _report_missing(job, char, written)
    job.warnings += log.warnings()
    return {job.output: (job.scratch / f"{_NAME}.pdf").read_bytes()}


def _compile(job: Job, program: str, text: str) -> Log:
    """Runs TeX until the contents and the references hold still."""
    engine = job.layout.engine
    start = job.scratch / "thesis-cite-start.tex"
    start.write_text(_start(job), encoding="utf-8")
    options = ["-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error"]
    command = [program, *options, f"-jobname={_NAME}", start.name]
    before = None
    for _ in range(_MOST_RUNS):
        done = run_program(command, cwd=job.scratch)
        file = job.scratch / f"{_NAME}.log"
        log = Log(file.read_bytes() if file.is_file() else done.stdout)
        if done.returncode or not file.with_suffix(".pdf").is_file():
            raise log.failure(engine, text, done.stderr.decode(errors="replace"))
        kept = (file.with_suffix(suffix) for suffix in (".aux", ".toc", ".lof", ".lot"))
        state = [path.read_bytes() for path in kept if path.is_file()]
        if state == before:
            return log
        before = state
    job.warnings.append(f"page numbers still moved after {_MOST_RUNS} runs of {engine}")
    return log


def _start(job: Job) -> str:
    """Lets TeX go on at a missing character, and find the files of the project and the template."""
    template = job.own_template("latex")
    folders: list[Path] = [template.parent] if template else []
    paths = (folder.absolute().as_posix() for folder in (*folders, job.root))
    listed = "".join(f"<{path}/>" for path in paths if not {"<", ">"} & set(path))
    # A path may hold any of TeX's special characters, so they are switched off while it is read.
    return (
        r"\begingroup\catcode`<=1 \catcode`>=2 \catcode`\%=12 \catcode`\#=12 \catcode`\~=12 "
        r"\catcode`\{=12 \catcode`\}=12 \catcode`\@=11 "
        rf"\xdef\input@path<\detokenize<>\unexpanded<{listed}>>\endgroup"
        "\n"
        rf"\def\thesislenient{{}}{'' if job.layout.standard else _UNDATED[job.layout.engine]}"
        rf"\input{{{_NAME}.tex}}"
    )


def _report_missing(job: Job, char: str, written: str) -> None:
    engine = job.layout.engine
    name = f"U+{ord(char):04X} {unicodedata.name(char, '')}".strip()
    # A place is found for whole words only.
    word = re.search(rf"[^\W_]*{re.escape(char)}[^\W_]*", written) if char.isalnum() else None
    if engine == "pdflatex":
        hint = "Build with --pdf-engine xelatex or typst, which use the installed fonts."
    else:
        hint = "Install a font that has it and name that as `font`, or write it another way."
    message = f"{engine} has no font with the character {name}"
    job.report(Code.MISSING_GLYPH, word[0] if word else char, message, hint)
