"""A PDF, by way of Typst."""

import typst

from thesis_cite.diagnostics import ToolError
from thesis_cite.render.job import Files, Job


def render(job: Job) -> Files:
    job.lower_spans("typst")
    source = job.scratch / "thesis.typ"
    args = ["--standalone", "--wrap=none", "--variable=mainfont:Libertinus Serif"]
    source.write_bytes(job.write("typst-citations", args))
    try:
        return {job.output: typst.compile(str(source), root=str(job.scratch))}
    except typst.TypstError as error:
        raise ToolError(f"Typst failed: {error.message}") from None
