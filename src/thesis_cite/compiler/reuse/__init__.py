"""What makes a rebuild fast: whole builds and single paragraphs, kept from the one before."""
