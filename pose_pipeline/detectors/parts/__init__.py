"""Flexible mixtures of parts: tree inference over any score maps, and the HOG appearance with its trainer."""
