"""One module per file format. Each finds the entries of a file and reads them on demand."""
