"""One `Report` per result of a command: its text, its charts and its JSON."""
