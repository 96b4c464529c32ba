-- turn_between(from_deg, to_deg): the shorter turn between two directions, -180 to 180. Positive is clockwise on screen.
CREATE MACRO turn_between(from_deg, to_deg) AS (to_deg - from_deg + 900) % 360 - 180
