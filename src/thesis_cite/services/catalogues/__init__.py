"""One module for each outside catalogue of works."""
