"""A LaTeX document that compiles under XeLaTeX and pdfLaTeX, with its images in a folder."""

import re

from thesis_cite.render.job import Files, Job
from thesis_cite.render.latex.characters import beyond_pdflatex
from thesis_cite.render.latex.source import write_source


def render(job: Job) -> Files:
    # TeX stumbles over spaces, dots and per cent signs in a path.
    stem = re.sub(r"[^A-Za-z0-9_-]+", "-", job.output.stem).strip("-") or "thesis"
    text, images = write_source(job, f"{stem}-images/")
    if rare := beyond_pdflatex(text):
        shown = ", ".join(f"{char} (U+{ord(char):04X})" for char in rare[:5])
        job.warnings.append(
            f"pdfLaTeX may stop at {shown}{' and more' * (len(rare) > 5)}: compile "
            f"{job.output.name} with XeLaTeX, where an installed font must have them"
        )
    beside = {job.output.parent / name: data for name, data in images.items()}
    return {job.output: text.encode(), **beside}
