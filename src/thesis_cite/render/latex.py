"""A LaTeX document."""

from thesis_cite.manuscript.chapter import NOTICE
from thesis_cite.render.job import Files, Job


def render(job: Job) -> Files:
    job.lower_spans("latex")
    return {
        job.output: f"% {NOTICE}\n".encode() + job.write("latex", ["--standalone", "--wrap=none"])
    }
