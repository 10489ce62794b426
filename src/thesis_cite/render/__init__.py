"""From a document that passed the gate to its citations, and to each output format."""
