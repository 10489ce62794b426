"""The command line and the preview page."""
