"""`serve`: one local process that shows the project, and the JSON API behind its page."""
