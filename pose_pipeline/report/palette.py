"""The colours of every picture."""

COLOURS = ("#e69f00", "#3b9fe0", "#00a878", "#d6629f", "#d9480f", "#8a6fdf", "#a8b400", "#00b5c4")
"""Told apart with any colour vision, as far as eight can be, and visible on white and on black."""
MARKED = "#ff2d55"
"""The colour of repaired and filled points."""
SIDES = {"left": "#d9480f", "right": "#1a63c9"}
"""The colours of a person's two sides."""
INK, FAINT = "#24292f", "#8c959f"


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def rgb(hexadecimal: str) -> tuple[int, ...]:
    return tuple(bytes.fromhex(hexadecimal[1:]))
