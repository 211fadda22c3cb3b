"""A product catalogue with a cache in front."""
