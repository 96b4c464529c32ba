"""From candidate poses to clean, identified tracks."""
