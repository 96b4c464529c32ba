"""Rotated and scaled crops of an image, and the mean body shape that frames a subject in them."""
