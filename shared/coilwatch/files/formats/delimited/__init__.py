"""Tables of samples in CSV and other delimited text."""
