"""The work of each command, as a Python function."""
