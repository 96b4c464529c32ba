"""The methods, on plain arrays: no files, no settings, no Dagster."""
