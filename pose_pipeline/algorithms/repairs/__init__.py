"""Finding a track's wrong points: those that traded places, that jumped away and came back, or that left the body.

Points are one track's (T, K, 2) in consecutive frames, NaN where missing. Costs are in units of one frame's evidence.
"""
