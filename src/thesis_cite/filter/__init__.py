"""`pandoc --filter thesis-cite`: joins the pipeline after the parse."""

from thesis_cite.filter.run import Filtered, run_filter

__all__ = ["Filtered", "run_filter"]
