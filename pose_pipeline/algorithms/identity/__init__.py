"""Tracking step 2: instances are linked into `tracklets`, and a `search` joins those. Start at `subjects`."""
