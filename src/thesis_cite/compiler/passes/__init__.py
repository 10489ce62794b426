"""Changes to pandoc's tree, each with the faults that it finds."""
