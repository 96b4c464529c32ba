"""The titles that labs and tools give to the columns of a table of poses."""

SCORES = ("confidence", "likelihood", "conf", "score", "probability", "prob", "p", "visibility", "vis", "v", "c")
SYNONYMS = {
    "frame": (
        *("frame_idx", "frame_index", "frame_id", "frame_number", "frame_num", "frame_no", "frame_nr", "frames"),
        "image_number",
    ),
    "keypoint": (
        *("node", "bodypart", "bodyparts", "keypoints", "keypoint_name", "landmark", "landmark_name", "joint"),
        *("part", "marker", "keypoint_id", "landmark_id", "landmark_index"),
    ),
    "track": (
        *("track_id", "track_name", "individual", "individuals", "identity", "animal", "animal_id", "subject"),
        *("subject_id", "person", "person_id", "particle", "id"),
    ),
    "x": ("cx", "x_px", "x_pos", "pos_x", "position_x", "x_coord", "x_pixel", "x_pixels"),
    "y": ("cy", "y_px", "y_pos", "pos_y", "position_y", "y_coord", "y_pixel", "y_pixels"),
    "confidence": SCORES[1:],
    "time": ("time_s", "timestamp", "timestamp_s", "time_ms", "timestamp_ms", "time_sec", "seconds", "t"),
    "video_path": ("video_idx",),
}
LONG_SYNONYMS = SYNONYMS | {"track": SYNONYMS["track"][:-1]}
"""In a table with a row for each keypoint, `id` may only number the rows."""
