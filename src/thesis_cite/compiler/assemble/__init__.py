"""Joins the chapters into one markdown file."""
