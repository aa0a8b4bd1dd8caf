"""A family of dry-type transformers and their sensors, computed with numpy and scipy alone."""
