"""Reports: single HTML files in one design, which load nothing and print on A4 or Letter."""
