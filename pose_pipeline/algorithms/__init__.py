"""The methods on arrays. `tracking` runs `pose_nms`, `identity`, `limb_mixing` and `smoothing` in that order."""
