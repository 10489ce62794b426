"""A Word document."""

from thesis_cite.render.job import Files, Job
from thesis_cite.render.spans import lower_spans


def render(job: Job) -> Files:
    lower_spans(job.doc, "docx")
    return {job.output: job.write("docx")}
