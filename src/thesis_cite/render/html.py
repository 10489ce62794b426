"""One HTML page."""

from thesis_cite.passes.tree import meta
from thesis_cite.render.job import Files, Job


def render(job: Job) -> Files:
    job.lower_spans("html")
    title = [] if "title" in meta(job.doc) else [f"--variable=pagetitle:{job.output.stem}"]
    return {job.output: job.write("html", ["--standalone", "--mathml", "--wrap=none", *title])}
