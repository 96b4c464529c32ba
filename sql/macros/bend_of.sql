-- bend_of(one, other): the turn from one `segment_of` to another, in degrees. Positive is clockwise on screen.
CREATE MACRO bend_of(one, other) AS angle_between(one.x, one.y, other.x, other.y)
