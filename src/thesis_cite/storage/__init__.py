"""Files: decoding them, writing them atomically, and the data that ships with the package."""
