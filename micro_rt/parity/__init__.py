"""Real runtimes as oracles, comparison, diagnosis and reports."""
