"""Scoring tracks against labels."""
