-- A row per track, zone and time bin of `analysis.bin_s`: the figures of `zone_metrics`, to which bins add up.
--   bin                       Counted from 0 at the recording's `start_s`.
--   start_s                   Where the bin starts in the recording.
--   inside_s                  How long the body's centre is in the zone.
--   time_share                That as a share of the time in the bin for which the track is seen or known to be hidden.
--   distance_px, distance_mm  The length of the steps that end in the zone and the bin.
--   entries                   How many `zone_visits` start in the bin.
--   latency_s                 Filmed time from the bin's start to the first of them; NULL if there is none.
--   hidden_s, unplaced_s      As in `zone_metrics`, for the bin's frames.
WITH accounted AS (
    FROM zone_frames
    UNION ALL BY NAME
    SELECT * EXCLUDE (nearby) FROM unseen_frames WHERE nearby AND inside IS NULL
),
spent AS (
    SELECT
        clip,
        track,
        zone,
        bin,
        any_value(bin_start_s) AS start_s,
        coalesce(sum(duration_s) FILTER (inside), 0) AS inside_s,
        sum(duration_s) FILTER (inside IS NOT NULL) AS placed_s,
        coalesce(sum(step_px) FILTER (inside), 0) AS distance_px,
        coalesce(sum(duration_s) FILTER (inside AND hidden), 0) AS hidden_s,
        coalesce(sum(duration_s) FILTER (inside IS NULL), 0) AS unplaced_s
    FROM with_bins('accounted', true)
    GROUP BY clip, track, zone, bin
),
arrivals AS (SELECT clip, track, zone, start_s AS time_s FROM zone_visits),
entered AS (
    SELECT clip, track, zone, bin, count(*) AS entries, min(time_s) AS first_s
    FROM with_bins('arrivals', true)
    GROUP BY clip, track, zone, bin
)
SELECT
    clip,
    track,
    zone,
    bin,
    start_s,
    inside_s,
    inside_s / placed_s AS time_share,
    distance_px,
    distance_px / px_per_mm AS distance_mm,
    coalesce(entries, 0)::INTEGER AS entries,
    round(filmed_s(start_s, first_s, paused), 9) AS latency_s,
    hidden_s,
    unplaced_s
FROM spent
JOIN scales USING (clip)
LEFT JOIN entered USING (clip, track, zone, bin)
LEFT JOIN (SELECT clip, list([start_s, end_s]) AS paused FROM pauses GROUP BY clip) USING (clip)
