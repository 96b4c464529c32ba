"""What is under `recordings/`, and what `metadata.csv` says of it."""
