"""Whether the stored tables still belong to their recordings and settings."""
