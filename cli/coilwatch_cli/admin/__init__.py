"""What an SRE does to a running installation: check it, back it up, and mend it."""
