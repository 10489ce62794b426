"""Passes over the panflute tree. Each changes the document and returns what it found."""
