"""How close poses come to labels.

Predictions and labels are both `Candidates` with the same keypoints, and `identity` is the track. Each measure is
defined here once, for one pose or point. The accuracy views store those values and only count and average them.
"""
