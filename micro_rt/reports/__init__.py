"""The HTML pages of ``--report``. Python decides what is drawn and where; the templates only spell it."""
