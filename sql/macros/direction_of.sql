-- direction_of(dx, dy): a vector's direction in degrees, where 0 is right and 90 is down. NULL if it has no length.
CREATE MACRO direction_of(dx, dy) AS CASE WHEN dx != 0 OR dy != 0 THEN degrees(atan2(dy, dx)) END
