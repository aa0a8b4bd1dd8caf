"""The papers' networks, and the class distances that are served beside them."""
