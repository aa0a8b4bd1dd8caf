"""The services joined in one process, with no broker."""
