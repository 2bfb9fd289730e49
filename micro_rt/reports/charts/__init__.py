"""The figures of an HTML page, as data for the templates."""
