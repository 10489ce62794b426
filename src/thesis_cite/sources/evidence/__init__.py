"""Finds quotes and passages in the sources' texts, and judges claims by them."""
