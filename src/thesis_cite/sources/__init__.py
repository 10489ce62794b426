"""Adds sources, reads their texts, and verifies them."""
