"""The largest inputs accepted. Each is checked before memory is spent on the input."""

from pose_pipeline.core.errors import UserError

FRAME_SIDE_PX = 8192
KEYPOINTS = 512
CANDIDATES_PER_FRAME = 2000
POSE_FILE_BYTES = 4 * 2**30
POSE_FILE_POINTS = 200_000_000


def check_limit(source: object, what: str, amount: int, limit: int) -> None:
    """Refuse `source` if its `amount` of `what` is past `limit`."""
    if amount > limit:
        raise UserError(f"{source}: {amount:,} {what} is past the limit of {limit:,}")
