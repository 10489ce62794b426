"""What a project's git history says about its IDs."""
