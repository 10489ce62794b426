"""What the sources say, and on which page."""
