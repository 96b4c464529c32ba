"""Matplotlib figures as SVG, in one style."""

import io
import threading
import warnings
from collections.abc import Callable

import matplotlib
from matplotlib.figure import Figure

from pose_pipeline.report.palette import FAINT, INK

FONT_PT = 9
_STYLE = {
    "font.size": FONT_PT,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "text.parse_math": False,  # A dollar sign in a name is a dollar sign.
    "svg.fonttype": "none",
    "svg.hashsalt": "",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": FAINT,
    "axes.labelcolor": INK,
    "axes.formatter.useoffset": False,
    **{f"{axis}tick.{part}": shade for axis in "xy" for part, shade in (("color", FAINT), ("labelcolor", INK))},
}
_LOCK = threading.Lock()


def to_svg(plot: Callable[[], Figure]) -> bytes:
    """The figure that `plot` returns. Only one thread plots at a time, since Matplotlib's settings are global."""
    svg = io.BytesIO()
    with _LOCK, matplotlib.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The text stays text, and the browser has the fonts.
        plot().savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return svg.getvalue()
