"""Self-contained pages: templates that escape all text, and pictures as data URIs."""

import base64
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import jinja2

from pose_pipeline.core.arrays import Image
from pose_pipeline.core.files import replacing


def svg_uri(svg: bytes) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()


def jpeg_uri(picture: Image, quality: int = 80) -> str:
    encoded = cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return "data:image/jpeg;base64," + base64.b64encode(encoded.tobytes()).decode()


def write_page(file: Path, template: str, **content: object) -> None:
    pages = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters.update(chance=_chance, figure=_figure, percent=_percent, points=_points, svg=svg_uri)
    with replacing(file) as partial:
        pages.get_template(template).stream(content).dump(str(partial), "utf-8", "replace")


def _points(points: Iterable[Sequence[float]]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def _figure(value: float | None) -> str:
    """Three significant digits, or the whole number."""
    if value is None:
        return "–"
    return f"{value:,.0f}" if isinstance(value, int) or abs(value) >= 99.95 else f"{value:#.3g}" if value else "0"


def _chance(p: float) -> str:
    """A p value with its sign. It gets more digits where rounding would take it up to 0.05."""
    return "<\u00a00.001" if p < 0.001 else f"=\u00a0{p:.{6 if 0.0495 <= p < 0.05 else 3}f}"


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"
