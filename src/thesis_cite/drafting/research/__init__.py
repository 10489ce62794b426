"""`research`: sources for an outline or a query. A model searches and ranks; services describe."""
