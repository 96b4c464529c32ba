-- segment_of(one, other): the vector from one point of `human_sides` to another, with the lower of their confidences.
CREATE MACRO segment_of(one, other) AS {
    x: other.x - one.x,
    y: other.y - one.y,
    confidence: least(one.confidence, other.confidence)
}
