"""`pandoc --filter thesis-cite`: joins the pipeline after the parse."""
