"""Whether each source exists, holds its quotes on the cited page, and supports its claims."""
