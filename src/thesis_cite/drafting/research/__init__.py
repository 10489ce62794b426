"""`research`: sources for an outline or a query. A model searches and ranks; services describe."""

from thesis_cite.drafting.research.run import Researched, count_sources, research

__all__ = ["Researched", "count_sources", "research"]
