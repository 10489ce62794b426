"""A PDF by way of LaTeX."""

import os
import re
import shutil
import time
import unicodedata
from collections import defaultdict

import panflute as pf

from thesis_cite.diagnostics import Code, ToolError
from thesis_cite.passes.tree import find
from thesis_cite.programs import run_program
from thesis_cite.render.job import Files, Job
from thesis_cite.render.latex.log import Log
from thesis_cite.render.latex.source import write_source

_NAME = "thesis-cite-document"
_MOST_RUNS = 6
_DAY = 86400


def render(job: Job) -> Files:
    engine = job.layout.engine
    program = shutil.which(engine)
    if program is None:
        hint = "Install TeX Live or MiKTeX, or drop pdf-engine to build the PDF with Typst."
        raise ToolError(f"{engine} was not found", hint)
    written = " ".join(e.text for e in find(job.doc, (pf.Str, pf.Code, pf.CodeBlock, pf.Math)))
    text, images = write_source(job, "thesis-cite-images/")
    for name, data in {f"{_NAME}.tex": text.encode(), **images}.items():
        (job.scratch / name).parent.mkdir(exist_ok=True)
        (job.scratch / name).write_bytes(data)
    log = _compile(job, program, text)
    _report_missing(job, log.missing_characters(), written)
    job.warnings += log.warnings()
    return {job.output: (job.scratch / f"{_NAME}.pdf").read_bytes()}


def _compile(job: Job, program: str, text: str) -> Log:
    """Runs TeX until the contents and the references hold still."""
    engine = job.layout.engine
    start = job.scratch / "thesis-cite-start.tex"
    # TeX goes on at a missing character, so that all are reported and a draft is still written.
    start.write_text(f"\\def\\thesislenient{{}}\\input{{{_NAME}.tex}}", encoding="utf-8")
    options = ["-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error"]
    command = [program, *options, f"-jobname={_NAME}", start.name]
    before = None
    for _ in range(_MOST_RUNS):
        done = run_program(command, cwd=job.scratch, env=_environment(job))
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


def _environment(job: Job) -> dict[str, str]:
    """TeX also finds the files beside the template and in the project."""
    template = job.own_template("latex")
    folders = [".", *([template.parent] if template else []), job.root.absolute()]
    # The PDF is dated to the day, so that the same text gives the same file.
    # For PDF/A, LaTeX takes the time from its log instead.
    today = str(int(time.time()) // _DAY * _DAY)
    return {
        "SOURCE_DATE_EPOCH": os.environ.get("SOURCE_DATE_EPOCH", today),
        "TEXINPUTS": os.pathsep.join([*map(str, folders), os.environ.get("TEXINPUTS", "")]),
        "max_print_line": "10000",
    }


def _report_missing(job: Job, chars: list[str], written: str) -> None:
    engine = job.layout.engine
    by_word = defaultdict(list)
    for char in chars:
        # A place is found for whole words only.
        pattern = rf"(?<![^\W_])[^\W_]*{re.escape(char)}[^\W_]*"
        word = re.search(pattern, written) if char.isalnum() else None
        name = f"U+{ord(char):04X} {unicodedata.name(char, '')}".strip()
        by_word[word[0] if word else char].append(name)
    if engine == "pdflatex":
        hint = "Build with --pdf-engine xelatex or typst, which use the installed fonts."
    else:
        hint = "Install a font that has it and name that as `font`, or write it another way."
    for needle, (name, *others) in by_word.items():
        more = f" and {len(others)} more in this word" if others else ""
        job.report(Code.MISSING_GLYPH, needle, f"{engine} has no font with {name}{more}", hint)
