"""The study as Dagster definitions; the only package that imports Dagster."""
