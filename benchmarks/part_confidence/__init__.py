"""Fitting and measuring the confidence of the part models."""
