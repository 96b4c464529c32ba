"""`pose.yaml`, a module per section."""
