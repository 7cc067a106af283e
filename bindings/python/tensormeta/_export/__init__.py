"""Other forms of a recording. Each exporter takes a recording and its boundary."""
