"""Runs Typst on a folder that holds only what the document needs, and traces what it refuses."""

import json
import os
import re
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import panflute as pf

from thesis_cite.core.cache import stamp
from thesis_cite.core.codes import Code
from thesis_cite.core.diagnostics import ToolError, did_you_mean, shorten
from thesis_cite.core.programs import Resident, run_program
from thesis_cite.core.regex import regex
from thesis_cite.core.text import start_of
from thesis_cite.markdown.nodes import highlight
from thesis_cite.markdown.tree import Attributed, Element, find, place_of, rewrite
from thesis_cite.writers.formats import font_paths
from thesis_cite.writers.job import (
    FORMULA_HINT,
    Job,
    Raw,
    build_time,
    is_raw,
    place_of_line,
    report_image,
    report_raw,
)

#: The folder, in Typst's root, of our modules, the settings and the images.
OURS = "thesis-cite"
#: The wheel bundles it.
DEFAULT_FONT = "Libertinus Serif"

_MAIN = "thesis-cite-main.typ"
_PRELUDE = f"""#import "/{OURS}/calls.typ" as tc: horizontalrule
#import "/{OURS}/pages.typ" as tc-pages
#show: tc.prepare
"""
_QUOTED = regex(r"┌─ .*\n.*\n *\d+ │(.*)")
_HINT = "Correct the Typst code, or write it in markdown."
# Where Typst starts a new line.
_NEWLINE = regex("\r\n|[\n\x0b\x0c\r\x85\u2028\u2029]")
_PLACE = regex(rf"{re.escape(_MAIN)}:(\d+):(\d+)")


@dataclass(frozen=True)
class Message:
    """One of Typst's errors or warnings."""

    reason: str
    hint: str
    """Empty unless the reason tells what to do."""
    quoted: str
    """The line of code, which is in a file that the writer never sees."""
    places: list[tuple[int, int]]
    """Lines and columns in the document's source, from 0: the error's, and those of its callers."""


@dataclass(frozen=True)
class Outcome:
    pdf: bytes | None
    missing: str = ""
    """The printed characters that no font has."""
    refused: Mapping[str, str] = field(default_factory=dict)
    """The pieces that fail by themselves, each with Typst's reason."""
    errors: Sequence[Message] = ()
    """Why there is no PDF."""


def folder(job: Job) -> Path:
    return job.scratch / "typst" / OURS


def run(job: Job, source: str, pieces: Mapping[str, str]) -> Outcome:
    """Compile the source.

    `pieces` are parts of the source, by name, to try one by one if the whole fails.
    """
    root, output = folder(job).parent, job.scratch / "typst-output"
    main = root / _template_folder(job) / _MAIN
    main.parent.mkdir(parents=True, exist_ok=True)
    main.write_bytes((_PRELUDE + source).encode())
    request = {
        "root": root,
        "project": job.root,
        "main": main,
        "output": output,
        "font_folders": [job.root / "fonts"],
        "standard": job.layout.standard,
        "timestamp": build_time(),
        "pieces": pieces,
        "runs_foreign_code": _has_foreign_code(job),
    }
    reply = json.loads(_ask_worker(job, json.dumps(request, default=str).encode()))
    if "error" in reply:
        return Outcome(None, refused=reply["refused"], errors=_read_messages(reply["error"], root))
    if "not_standard" in reply:
        if not reply["missing"]:
            hint = "Mend that, or take out pdf-standard."
            errors = _read_messages(reply["not_standard"], root)
            return Outcome(None, errors=[replace(error, hint=hint) for error in errors])
        place = job.place_of_setting(job.layout.standard or "")
        job.warn("the PDF is no PDF/A, because it lacks characters", place)
    for warning in reply["warnings"]:
        _report_warning(job, _read_messages(warning, root)[0], source, reply["families"])
    return Outcome(output.read_bytes(), reply["missing"])


def _ask_worker(job: Job, request: bytes) -> bytes:
    """Return the worker's reply. One that stays alive lays out again only what has changed."""
    command = [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))]
    # Foreign code may read the project's files, which such a worker would not see change.
    if job.workspace.lasts and not _has_foreign_code(job):
        fonts = list(map(stamp, font_paths(job.root)))
        worker = job.workspace.memoise("typst", fonts, lambda: Resident([*command, "--stay"]))
        if reply := worker.ask(request):
            return reply
    done = run_program(command, request)
    if done.returncode:
        last = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise ToolError(f"Typst failed: {last or f'exit status {done.returncode}'}")
    return done.stdout


def _has_foreign_code(job: Job) -> bool:
    """Tell whether the source may hold Typst code that neither we nor pandoc wrote."""
    return bool(job.own_template("typst") or job.has_own_options) or any(
        getattr(element, "format", "").lower() == "typst"
        or any(key.startswith("typst:") for key in getattr(element, "attributes", ()))
        for element in find(job.doc)
    )


def _template_folder(job: Job) -> Path:
    template, project = job.own_template("typst"), job.root.resolve()
    beside = template.parent.resolve() if template else project
    return beside.relative_to(project) if beside.is_relative_to(project) else Path()


def _report_warning(job: Job, warning: Message, source: str, families: Collection[str]) -> None:
    """Report a warning at the font's setting, in the writer's Typst code, or at their template."""
    font, template = job.layout.font, job.own_template("typst")
    name = warning.reason.removeprefix("unknown font family: ")
    text, place = f"Typst: {warning.reason}", start_of(template) if template else None
    if name != warning.reason:
        name = font if font and font.lower() == name else name
        place = job.place_of_setting(name) if name == font else place
        text = (
            f"the font {name} is not installed, so the PDF uses {DEFAULT_FONT}. "
            f"{did_you_mean(name, families)}Install it, or put its files in the folder fonts/."
        )
    lines = _NEWLINE.split(source)
    for raw in _pieces(job):
        for line in _lines_at(raw, warning, lines):
            place = place_of_line(raw, line)
    job.warn(text, place)


def _read_messages(diagnostic: str, root: Path) -> list[Message]:
    errors = []
    for text in re.split(r"(?m)^(?:error|warning): ", diagnostic)[1:] or [diagnostic]:
        reason, hint = text.partition("\n")[0].replace(f"{root.resolve()}{os.sep}", ""), ""
        if "package" in reason and not diagnostic.startswith("warning"):
            reason = "a build loads no Typst packages"
            hint = "Copy the package's files into the project, and import them by their path."
        elif re.search("file not found|project root|access denied", reason):
            hint = "Typst reads only files inside the project. Copy the file there."
        quoted = shorten(line[1].strip(" ╭│"), 120) if (line := _QUOTED.search(text)) else ""
        first = _PRELUDE.count("\n") + 1
        places = [(int(row) - first, int(column)) for row, column in _PLACE.findall(text)]
        errors.append(Message(reason, hint, quoted, places))
    return errors


def failure(job: Job, error: Message) -> ToolError:
    """Explain an error that no part of the writer's text accounts for."""
    suspects = ["your Typst template"] * bool(job.own_template("typst"))
    suspects += ["what your filters and pandoc options add"] * job.has_own_options
    hint = (
        f"Look for it in {' and in '.join(suspects)}."
        if suspects
        else "This is a fault of thesis-cite. Reword that passage, or set pdf-engine to xelatex."
    )
    place = f", at: {error.quoted}" if error.quoted else ""
    return ToolError(f"Typst failed: {error.reason}{place}", error.hint or hint)


def mark_refused(job: Job, reasons: Mapping[str, str]) -> None:
    """Report and highlight formulas and images. `reasons` are by the TeX or the URL."""

    def mark(element: pf.Math | pf.Image) -> list[Element] | None:
        key = element.url if isinstance(element, pf.Image) else element.text
        if (reason := reasons.get(key)) is None:
            return None
        if isinstance(element, pf.Image):
            return [report_image(job, element, element.attributes["file"], reason)]
        message = f"the formula {shorten(element.text, 50)} cannot be typeset: {reason}"
        job.report(Code.LOST_CONTENT, place_of(element), message, FORMULA_HINT)
        shown = highlight(f"${' '.join(element.text.split())}$")
        shown.origin = element.origin
        return [shown]

    if reasons:
        rewrite(job.doc, (pf.Math, pf.Image), mark)


def own_code(job: Job) -> dict[str, str]:
    """Return each piece of the writer's Typst code, to try alone, by a name that no formula has."""
    return {_name(raw): raw.text for raw in _pieces(job)}


def remove_faulty_code(job: Job, source: str, outcome: Outcome) -> bool:
    """Report and highlight the likeliest causes of a failure. Return whether any was found.

    A piece may rely on an earlier one, so one that fails by itself counts only if no error lies in
    any. An unclosed bracket shows so: Typst blames whichever bracket is left open in the end.
    """
    pieces, lines, first = _pieces(job), _NEWLINE.split(source), outcome.errors[0]
    # What is left open swallows the ends of all that is open around it.
    unclosed = [error for error in outcome.errors if error.reason.startswith("unclosed")]
    faults = {
        id(raw): (error, line)
        for error in sorted(unclosed, key=lambda e: e.places)[-1:] or reversed(outcome.errors)
        for raw in pieces
        for line in _lines_at(raw, error, lines)
    }
    if not faults and _remove_attributes(job, outcome.errors):
        return True
    if not faults:
        refused = [raw for raw in pieces if _name(raw) in outcome.refused]
        faults = {id(raw): (first, "") for raw in refused[:1] or pieces[-1:]}

    def refuse(raw: Raw) -> list[Element] | None:
        if id(raw) not in faults:
            return None
        error, line = faults[id(raw)]
        return [report_raw(job, raw, error.reason, error.hint or _HINT, line)]

    rewrite(job.doc, (pf.RawInline, pf.RawBlock), refuse)
    return bool(faults)


def _pieces(job: Job) -> list[Raw]:
    return [raw for raw in find(job.doc, (pf.RawInline, pf.RawBlock)) if is_raw(raw, "typst")]


def _name(raw: Raw) -> str:
    return f"\0{raw.text}"


def _lines_at(raw: Raw, error: Message, source: Sequence[str]) -> Iterator[str]:
    """Yield the line of a piece in which an error lies. Pandoc may have indented the piece."""
    own = [line.strip() for line in _NEWLINE.split(raw.text)]
    for row, column in error.places:
        for index, line in enumerate(own):
            around = source[max(row - index, 0) : row - index + len(own)]
            if line and len(around) == len(own) and all(map(str.__contains__, around, own)):
                start = max(column - len(line), 0)
                if line in around[index][start : column + len(line)]:
                    yield line


def _remove_attributes(job: Job, errors: Sequence[Message]) -> bool:
    """Report and remove attributes such as `typst:fill=red`, which pandoc writes as arguments."""
    given = [
        (element, key)
        for element in find(job.doc)
        if isinstance(element, Attributed | pf.TableCell)
        for key in element.attributes
        if key.startswith("typst:")
    ]
    quoted = [(e, key) for e, key in given if f": {e.attributes[key]}" in errors[0].quoted]
    for element, key in quoted or given[-1:]:
        message = f"{key}={element.attributes.pop(key)} cannot be printed: {errors[0].reason}"
        job.report(Code.LOST_CONTENT, place_of(element), message, _HINT)
    return bool(given)
