"""A module per table. Planning imports them all, so each imports its heavy libraries only when it computes."""
