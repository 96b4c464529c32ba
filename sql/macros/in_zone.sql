-- in_zone(zones, x, y): whether a point is in a zone. Its first argument is a row of `zones`, named by the view or its alias.
-- A zone has its left and top edges but not its right and bottom ones, so two that share an edge never share a point.
CREATE MACRO _crosses(x, y, x0, y0, x1, y1) AS
    y0 <= y AND y < y1 AND x < x0 + (y - y0) * (x1 - x0) / (y1 - y0);

-- The lambda is given each edge, since one that indexes the lists copies them and takes ten times as long.
CREATE MACRO _inside_corners(xs, ys, x, y) AS
    len(list_filter(list_zip(xs, ys, xs[2:] || xs[:1], ys[2:] || ys[:1]), lambda edge:
        _crosses(x, y, edge[1], edge[2], edge[3], edge[4]) OR _crosses(x, y, edge[3], edge[4], edge[1], edge[2])
    )) % 2 = 1;

CREATE MACRO in_zone(z, x, y) AS CASE
    WHEN z.shape = 'circle'
        THEN length_of(x - (z.left_px + z.right_px) / 2, y - (z.top_px + z.bottom_px) / 2) <= (z.right_px - z.left_px) / 2
    WHEN x < z.left_px OR x >= z.right_px OR y < z.top_px OR y >= z.bottom_px THEN false
    WHEN x IS NULL OR y IS NULL THEN NULL
    WHEN z.shape = 'rectangle' THEN true
    ELSE _inside_corners(z.corners_x, z.corners_y, x, y)
END
