"""Files in and out: `video`, `poses`, `labels` for training, and `export`, with the helpers that they share."""
