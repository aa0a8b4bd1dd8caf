"""Coilwatch's speed beside the papers' pipeline, its peers and the machine's limit."""
