"""What is remembered of files, so that one that has not changed is not read again."""
