"""Ways in for sources: identifiers, exports, research notes and typed citations."""
