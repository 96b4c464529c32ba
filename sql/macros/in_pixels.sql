-- in_pixels(amount, unit, px_per_mm, body_length_px): a length in `px`, `mm` or `bodies`, as pixels. NULL if unknown.
CREATE MACRO in_pixels(amount, unit, px_per_mm, body_length_px) AS
    amount * CASE unit WHEN 'px' THEN 1 WHEN 'mm' THEN px_per_mm WHEN 'bodies' THEN body_length_px END
