"""A Word document."""

from thesis_cite.render.job import Files, Job


def render(job: Job) -> Files:
    job.lower_spans("docx")
    return {job.output: job.write("docx")}
