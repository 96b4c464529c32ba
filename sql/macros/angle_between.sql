-- angle_between(x1, y1, x2, y2): the turn from one vector to another, -180 to 180. Positive is clockwise on screen.
CREATE MACRO angle_between(x1, y1, x2, y2) AS direction_of(x1 * x2 + y1 * y2, x1 * y2 - y1 * x2)
