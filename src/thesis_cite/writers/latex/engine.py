"""Writes a PDF by way of TeX, and puts its log in terms that a writer can act on."""

import os
import re
import shutil

import panflute as pf

from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import Place, ToolError
from thesis_cite.core.programs import run_program
from thesis_cite.core.regex import regex
from thesis_cite.markdown.tree import clone
from thesis_cite.writers.job import Files, Job, build_time, find_in_code, report_missing_glyphs
from thesis_cite.writers.latex import write_source

# PdfTeX names a character as a byte, which it may write as ^^e4.
_MISSING = regex(
    r"Missing character: (?:There is no (\S)\S* )?(?:\((?:U\+|\")([0-9A-F]+)\) )?in (?!font null)"
)
_ERROR = regex(r"(?m)^! ?(.*(?:\n\(\w+\) +.*)*)")
_FONT_WARNING = regex(r"Package thesis-cite Warning: (.*)\.")
_OVERFULL = regex(r"Overfull \\([hv])box \((\d+)\.\d+pt too (?:wide|high)\)")
_UNDEFINED = regex(r"LaTeX Warning: (?:Hyper r|R)eference [`'](.*?)' on page")
_UNCITED = regex(r"LaTeX Warning: Citation '(.*?)' (?:on page \S+ )?undefined")
_TOO_LARGE = regex(r"Float too large for page by (\d+)")
# An overhang of fewer points stays inside any margin.
_OVERHANG = 30
_NAME = "thesis-cite-document"
_MOST_RUNS = 6


class Log:
    def __init__(self, data: bytes) -> None:
        self.text = data.decode(errors="replace").replace("\r\n", "\n")

    def missing_characters(self) -> list[str]:
        found = (chr(int(code, 16)) if code else char for char, code in _MISSING.findall(self.text))
        return list(dict.fromkeys(found))

    def report_warnings(self, job: Job, written: pf.Doc) -> None:
        for text in _FONT_WARNING.findall(self.text):
            job.warn(f"{text}, so TeX's own is used", job.place_of_setting(job.layout.font or ""))
        for name in _UNDEFINED.findall(self.text):
            for place in find_in_code(written, rf"(?<=[{{[]){re.escape(name)}(?=[]}}])") or [
                Place()
            ]:
                job.warn(f"LaTeX knows no label {name}", place)
        for name in dict.fromkeys(_UNCITED.findall(self.text)):
            job.report(Code.LOST_CONTENT, Place(), f"biblatex printed no source for {name}")
        for points in _TOO_LARGE.findall(self.text):
            if int(points) > _OVERHANG:
                job.warn(f"a figure or a table is {points} pt higher than the page")
        for match in _OVERFULL.finditer(self.text):
            if int(match[2]) > _OVERHANG:
                pages = re.findall(r"\[(\d+)[]\s{<]", self.text[: match.start()])
                page = int(pages[-1]) + 1 if pages else 1
                margin = "right" if match[1] == "h" else "bottom"
                job.warn(f"something runs {match[2]} pt into the {margin} margin near page {page}")

    def failure(self, engine: str, source: str, stderr: str, written: pf.Doc) -> ToolError:
        """Explain the log's first error. `written` is the document, and `source` its TeX."""
        error = _ERROR.search(self.text)
        if error is None:
            reason = stderr.strip() or self.text.strip()[-300:] or "it wrote no PDF"
            return ToolError(f"{engine} failed: {reason}", "Check that TeX is fully installed.")
        reason = " ".join(re.sub(r"\n\(\w+\)", " ", error[1]).split())
        if "module 'luaotfload-main' not found" in self.text:
            hint = "Install it (Debian: texlive-luatex), or use xelatex."
            return ToolError(f"{engine} lacks the package luaotfload", hint)
        if absent := re.search(r"File [`'](.*?)' not found|Unknown option [`'](.*?)'", reason):
            hint = (
                f"Install the TeX package that has {absent[1] or absent[2]}, or correct the name."
            )
            return ToolError(f"{engine} failed: {reason}", hint)
        rest, places = self.text[error.end() :], []
        if reason.startswith("Undefined control") and (name := re.match(r"\n.*(\\\w+) *\n", rest)):
            reason = f"the command {name[1]} is not defined"
            places = find_in_code(written, rf"{re.escape(name[1])}(?![A-Za-z])")
        if at := re.search(r"(?m)^l\.(\d+) (.*)", rest):
            near, number = at[2].strip(), int(at[1])
            if len(near) < 16:  # only the end of a formula or an environment
                near = " ".join(source.split("\n")[max(0, number - 3) : number])[-100:]
            reason += f", near: {near}"
        hint = (
            "Look at the math or TeX written there; header-includes can load a package for it. "
            "--to latex writes the file that TeX read."
        )
        where = f"{places[0]}: " if places else ""
        return ToolError(f"{where}{engine} failed: {reason}", hint)


def render(job: Job) -> Files:
    engine = job.layout.engine
    program = shutil.which(engine)
    if program is None:
        hint = "Install TeX Live or MiKTeX, or drop pdf-engine to build the PDF with Typst."
        raise ToolError(f"{engine} was not found", hint)
    written = clone(job.doc)  # `write_source` turns much of the text into raw TeX
    source = write_source(job, "thesis-cite")
    for name, data in (source.beside | {f"{_NAME}.tex": source.text.encode()}).items():
        (job.scratch / name).parent.mkdir(parents=True, exist_ok=True)
        (job.scratch / name).write_bytes(data)
    log = _compile(job, program, source.text, written)
    if engine == "pdflatex":
        hint = "Build with --pdf-engine xelatex or typst, which use the installed fonts."
    else:
        hint = "Install a font that has it and name that as `font`, or write it another way."
    lead = f"{engine} has no font with"
    report_missing_glyphs(job, written, log.missing_characters(), lead, hint)
    log.report_warnings(job, written)
    return {job.output: (job.scratch / f"{_NAME}.pdf").read_bytes()}


def _compile(job: Job, program: str, text: str, written: pf.Doc) -> Log:
    """Run TeX until the contents and the references hold still."""
    engine = job.layout.engine
    start = job.scratch / "thesis-cite-start.tex"
    # TeX goes on at a missing character, so that all are reported and a draft is still written.
    start.write_text(f"\\def\\thesislenient{{}}\\input{{{_NAME}.tex}}", encoding="utf-8")
    options = ["-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error"]
    command = [program, *options, f"-jobname={_NAME}", start.name]
    before, request = None, None
    for _ in range(_MOST_RUNS):
        done = run_program(command, cwd=job.scratch, env=_environment(job))
        file = job.scratch / f"{_NAME}.log"
        log = Log(file.read_bytes() if file.is_file() else done.stdout)
        if done.returncode or not file.with_suffix(".pdf").is_file():
            raise log.failure(engine, text, done.stderr.decode(errors="replace"), written)
        if (control := file.with_suffix(".bcf")).is_file() and control.read_bytes() != request:
            request = control.read_bytes()
            _run_biber(job)
        kept = (file.with_suffix(suffix) for suffix in (".aux", ".toc", ".lof", ".lot", ".bbl"))
        state = [path.read_bytes() for path in kept if path.is_file()]
        if state == before:
            return log
        before = state
    job.warn(f"page numbers still moved after {_MOST_RUNS} runs of {engine}")
    return log


def _run_biber(job: Job) -> None:
    """Make the reference list that biblatex has asked for, and pass on biber's warnings."""
    if (program := shutil.which("biber")) is None:
        hint = "Install it (Debian: biber), or drop cite-method to let a CSL style do its work."
        raise ToolError("biber was not found", hint)
    # A configuration file in the user's folder would make two machines differ.
    done = run_program([program, "--noconf", _NAME], cwd=job.scratch, env=_environment(job))
    printed = (done.stdout + done.stderr).decode(errors="replace")
    if done.returncode:
        reason = "; ".join(re.findall(r"(?m)^ERROR - (.*)", printed)) or printed.strip()[-300:]
        raise ToolError(f"biber failed: {reason}", "Check that biber and biblatex are of one age.")
    for warning in dict.fromkeys(re.findall(r"(?m)^WARN - (.*)", printed)):
        sources = (job.bibliography.get(name) for name in re.findall(r"'([^']+)'", warning))
        job.warn(f"biber: {warning}", next((source.place for source in sources if source), None))


def _environment(job: Job) -> dict[str, str]:
    """Return TeX's environment, in which it finds the template's files and the project's."""
    template = job.own_template("latex")
    folders = [".", *([template.parent] if template else []), job.root.absolute()]
    return {
        "SOURCE_DATE_EPOCH": str(build_time()),  # for PDF/A, LaTeX takes its log's time instead
        "TEXINPUTS": os.pathsep.join([*map(str, folders), os.environ.get("TEXINPUTS", "")]),
        "BIBINPUTS": os.pathsep.join([*map(str, folders), os.environ.get("BIBINPUTS", "")]),
        "max_print_line": "10000",
    }
