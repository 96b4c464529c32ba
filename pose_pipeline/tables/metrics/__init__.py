"""From tracks to distances, speeds and times."""
