"""`coilwatch run`: every service in one process, with the topics in SQLite."""
