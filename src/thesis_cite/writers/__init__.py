"""Writes a checked document in each output format."""
