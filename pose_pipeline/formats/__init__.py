"""Files in and out: `video`, `poses`, `labels` for training, `spreadsheet` for every CSV, and `export`."""
