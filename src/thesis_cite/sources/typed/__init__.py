"""References and citations as people type them, read by rule. Nothing here asks a service."""
