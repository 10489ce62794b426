"""Writes a PDF by way of Typst."""

from pathlib import Path

import panflute as pf

from thesis_cite.markdown.tree import find
from thesis_cite.writers.faults import report_missing_glyphs
from thesis_cite.writers.images import stage_images
from thesis_cite.writers.job import Files, Job
from thesis_cite.writers.pdf import compiler
from thesis_cite.writers.pdf.formulas import convert_formulas
from thesis_cite.writers.pdf.source import write_source

_IMAGE_TYPES = frozenset(("png", "jpg", "gif", "webp", "svg", "pdf"))


def render(job: Job) -> Files:
    # Typst cannot embed a PDF in a PDF/A.
    accepted = _IMAGE_TYPES - {"pdf"} if job.layout.standard else _IMAGE_TYPES
    for image in find(job.doc, pf.Image):
        image.attributes["file"] = "data:" if image.url[:5] == "data:" else Path(image.url).name
    stage_images(job, accepted, f"/{compiler.OURS}/")
    compiler.stage(job)
    formulas = convert_formulas(job)
    # Pandoc writes some formulas that Typst refuses, and an image may be damaged past its header.
    pieces = {tex: f"$ {typst} $" for tex, typst in formulas.typst.items()}
    pieces |= {url: f'#image("{url}")' for url in job.images}
    while True:
        source = write_source(job, formulas)
        outcome = compiler.run(job, source, pieces | compiler.own_code(job))
        if outcome.pdf is not None:
            break
        if pieces.keys() & outcome.refused:
            compiler.mark_refused(job, outcome.refused)
        elif not compiler.remove_faulty_code(job, source, outcome):
            raise compiler.failure(job, outcome.errors[0])
        pieces = {}
    hint = "Install a font that has it, put one in the folder fonts/, or write it another way."
    report_missing_glyphs(job, job.doc, outcome.missing, "no font has", hint)
    return {job.output: outcome.pdf}
