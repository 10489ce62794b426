"""The language server. Only this package imports pygls, which takes half a second."""
