"""`research`: sources for an outline or a query. A model searches and ranks; services describe."""

from thesis_cite.drafting.research.run import Researched, planned_research, research

__all__ = ["Researched", "planned_research", "research"]
