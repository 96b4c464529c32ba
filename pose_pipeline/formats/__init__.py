"""Video and pose files, a module per format."""
