"""From a topic to a cited draft. A model quotes passages, and code writes the markers."""
