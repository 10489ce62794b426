"""Reads a source's text, with the number that is printed on each page."""
