"""The crop of the video that DeepLabCut analysed. Its table's coordinates start at that crop's corner."""

from pathlib import Path

from pose_pipeline.core import limits
from pose_pipeline.core.errors import UserError
from pose_pipeline.formats.pickled import plain_values

_MOST_BYTES = 2**24


def crop_corner(meta_file: Path) -> tuple[float, float]:
    """The x and y of the crop's top-left corner in the whole frame, from a `_meta.pickle`; (0, 0) without a crop."""
    try:
        limits.check_limit(meta_file, "bytes", meta_file.stat().st_size, _MOST_BYTES)
        stated = plain_values(meta_file.read_bytes())
        stated = stated.get("data", stated)
        if not stated.get("cropping"):
            return 0.0, 0.0
        left, _, top, _ = stated["cropping_parameters"]
        return float(left), float(top)
    except (OSError, ValueError, TypeError, LookupError, AttributeError) as error:
        raise UserError(
            f"{meta_file}: it should say whether DeepLabCut analysed a crop, but cannot be read; "
            "move it away if the whole frame was analysed"
        ) from error
