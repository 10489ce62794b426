"""Turns a project into a checked document, and that into files."""
