"""Dagster on one machine, as `run` and `ui` start it. A lab's own deployment needs none of this."""
