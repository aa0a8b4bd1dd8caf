"""The console at scale: its pages with a whole fleet in alarm, and its restart."""
