-- landmark_of(name, landmark, x, y, confidence): an aggregate that gives the point whose `landmark` is `name`.
CREATE MACRO landmark_of(name, landmark, x, y, confidence) AS {
    x: max(x) FILTER (landmark = name),
    y: max(y) FILTER (landmark = name),
    confidence: max(confidence) FILTER (landmark = name)
}
