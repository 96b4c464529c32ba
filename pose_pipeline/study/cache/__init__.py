"""Caches that save reading a file again while it has not changed."""
