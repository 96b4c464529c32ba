"""A study, its plan and a stage per table. Knows nothing of Dagster."""
