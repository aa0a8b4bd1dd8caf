"""Charts that give their values under the pointer, as the geometry that a template draws."""
