-- flow_at(flow_fields, x, y): the flow at a point, as a struct of `dx` and `dy` in pixels, interpolated bilinearly.
-- Its first argument is a row of `flow_fields`, named by the table or its alias.
CREATE MACRO _flow_value(field, place) AS
    (field[2 * place + 2:2 * place + 2] || field[2 * place + 1:2 * place + 1])::BIT::SMALLINT;

CREATE MACRO _flow_cell(f, place, cells) AS
    CASE WHEN place IS NOT NULL THEN least(greatest((place + 0.5) / f.cell_px - 0.5, 0), cells - 1) END;

CREATE MACRO _flow_along_row(f, grid_row, u, axis) AS
    (1 - u % 1) * _flow_value(f.field, 2 * (grid_row::INTEGER * f.grid_columns + floor(u)::INTEGER) + axis)
    + (u % 1) * _flow_value(f.field, 2 * (grid_row::INTEGER * f.grid_columns + ceil(u)::INTEGER) + axis);

CREATE MACRO _flow_axis(f, u, v, axis) AS
    f.step_px * ((1 - v % 1) * _flow_along_row(f, floor(v), u, axis) + (v % 1) * _flow_along_row(f, ceil(v), u, axis));

CREATE MACRO flow_at(f, x, y) AS {
    'dx': _flow_axis(f, _flow_cell(f, x, f.grid_columns), _flow_cell(f, y, f.grid_rows), 0),
    'dy': _flow_axis(f, _flow_cell(f, x, f.grid_columns), _flow_cell(f, y, f.grid_rows), 1)
}
