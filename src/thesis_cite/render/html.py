"""One HTML page."""

from thesis_cite.passes.tree import meta
from thesis_cite.render.job import Files, Job
from thesis_cite.render.spans import lower_spans


def render(job: Job) -> Files:
    lower_spans(job.doc, "html")
    title = [] if "title" in meta(job.doc) else [f"--variable=pagetitle:{job.output.stem}"]
    return {job.output: job.write("html", ["--standalone", "--mathml", "--wrap=none", *title])}
