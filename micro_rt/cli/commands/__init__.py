"""One module per command. Its ``command`` parses, calls and prints, and may return an exit code."""
