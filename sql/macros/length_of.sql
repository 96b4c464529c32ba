-- length_of(dx, dy): the length of a vector.
CREATE MACRO length_of(dx, dy) AS sqrt(dx::DOUBLE * dx + dy::DOUBLE * dy)
