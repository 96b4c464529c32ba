-- from_edge(zones, x, y): how far a point is from a zone's outline, in pixels, whether it is inside or outside.
CREATE MACRO _from_segment(x, y, dx, dy, share) AS length_of(x - share * dx, y - share * dy);

CREATE MACRO _from_side(x, y, dx, dy) AS
    _from_segment(x, y, dx, dy, least(greatest((x * dx + y * dy) / greatest(dx * dx + dy * dy, 1e-9), 0), 1));

CREATE MACRO from_edge(z, x, y) AS CASE
    WHEN z.shape = 'circle'
        THEN abs(length_of(x - (z.left_px + z.right_px) / 2, y - (z.top_px + z.bottom_px) / 2) - (z.right_px - z.left_px) / 2)
    ELSE list_min(list_transform(
        list_zip(z.corners_x, z.corners_y, z.corners_x[2:] || z.corners_x[:1], z.corners_y[2:] || z.corners_y[:1]),
        lambda side: _from_side(x - side[1], y - side[2], side[3] - side[1], side[4] - side[2])
    ))
END
