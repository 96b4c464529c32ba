"""Writing a clip's final poses for other tools: a module for each format."""
