"""Files in and out: `video` and its `decoders`, `poses`, `labels` for training, `spreadsheet` and `export`."""
