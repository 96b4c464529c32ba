"""What the user gave: settings, recordings, metadata and SQL files."""
