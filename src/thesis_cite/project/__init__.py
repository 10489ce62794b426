"""Holds a writer's files, and changes them safely."""
