"""Recordings in, pose tables out."""
