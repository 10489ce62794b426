"""The checks that a manuscript must pass, and the places of what they find."""
