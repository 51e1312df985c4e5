"""Tables, queries, and files by content hash."""
