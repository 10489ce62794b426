"""Turns typed citations and references into markers and entries."""
