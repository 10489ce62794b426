"""Reads sources, in any format, and citation styles."""
