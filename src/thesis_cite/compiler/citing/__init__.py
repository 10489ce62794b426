"""Formats citations and the reference list with citeproc."""
