"""What each page and report shows."""
