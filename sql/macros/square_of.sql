-- square_of(place_px, square_px): the row or column of a grid that a coordinate is in. What lies far outside joins the outermost.
CREATE MACRO square_of(place_px, square_px) AS least(greatest(floor(place_px / square_px), 0), 255)::INTEGER
