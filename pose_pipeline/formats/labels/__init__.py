"""Labelled images for training: reading the projects of labelling tools, and starting one."""
