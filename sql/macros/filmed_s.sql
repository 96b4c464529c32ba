-- filmed_s(from_s, to_s, paused): the seconds between two times of a clip, without its `pauses`.
-- `paused` is a list of their `[start_s, end_s]`, or NULL if there are none.
CREATE MACRO filmed_s(from_s, to_s, paused) AS to_s - from_s - coalesce(
    list_sum(list_transform(paused, lambda pause: greatest(least(pause[2], to_s) - greatest(pause[1], from_s), 0))), 0
)
