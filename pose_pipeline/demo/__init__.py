"""A rendered study with known truth."""
