"""Scans and parses a chapter's text, and defines the tree."""
