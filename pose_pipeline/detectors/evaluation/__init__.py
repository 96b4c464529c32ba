"""How `train` measures a new model on held-out images, and shows its worst errors."""
