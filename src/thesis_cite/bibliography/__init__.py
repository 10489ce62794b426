"""Bibliographies in any format, read into CSL with the place of each entry."""

from thesis_cite.bibliography.model import Bibliography, Csl, Source
from thesis_cite.bibliography.read import read_bibliography

__all__ = ["Bibliography", "Csl", "Source", "read_bibliography"]
