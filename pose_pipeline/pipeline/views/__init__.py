"""The study as SQL sees it."""
