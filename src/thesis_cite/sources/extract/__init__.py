"""Takes the sources out of research notes."""
