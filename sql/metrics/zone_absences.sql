-- A row per absence and zone, and for `elsewhere`: whether the unseen animal was in that zone.
-- [SQL](sql.md#animals-that-hide) gives the rules. An absence under `analysis.hiding_s` has rows only if it is within a shelter.
--   start_frame, end_frame  As in `absences`.
--   inside                  Whether it was there. NULL, for every zone, if nothing tells where it was.
--   nearby                  Whether it vanished or came back within a body length of the zone.
WITH sizes AS (
    SELECT clip, track, median(length_px) AS body_px, avg(duration_s) AS frame_s, min(frame) AS first_frame, max(frame) AS last_frame
    FROM centres
    GROUP BY clip, track
),
-- A track that starts after another has ended may be the same animal under a new name.
-- The windows here and below are ordered, since DuckDB would otherwise read every clip for a query about one.
bodies AS (
    SELECT
        *,
        first_frame > min(last_frame) OVER (PARTITION BY clip ORDER BY last_frame) AS follows_another,
        last_frame < max(first_frame) OVER (PARTITION BY clip ORDER BY first_frame DESC) AS is_followed
    FROM sizes
),
-- `side` is -1 for the last half second before the absence, and 1 for the first after it.
glimpses AS (
    SELECT *, if(side = 1, end_frame, start_frame) + side * away AS frame
    FROM (
        SELECT *, unnest(range(1, 2 + ceil(0.5 / frame_s)::INTEGER)) AS away
        FROM (SELECT *, unnest([-1, 1]) AS side FROM absences JOIN bodies USING (clip, track))
    )
),
-- Where it vanished or came back, and its movement towards that place.
sightings AS (
    SELECT
        clip,
        track,
        start_frame,
        end_frame,
        side,
        body_px,
        (end_frame - start_frame + 1) * frame_s AS unseen_s,
        if(side = 1, follows_another, is_followed) AS may_be_renamed,
        arg_min(centres.x, away) AS x,
        arg_min(centres.y, away) AS y,
        arg_min(centres.x, away) - arg_max(centres.x, away) AS dx,
        arg_min(centres.y, away) - arg_max(centres.y, away) AS dy
    FROM glimpses
    JOIN centres USING (clip, track, frame)
    GROUP BY ALL
),
judged AS (
    SELECT
        sightings.*,
        zone,
        shelter,
        z AS outline,
        -- A track of one keypoint has no length, so a fifth of the zone stands in.
        coalesce(body_px, least(right_px - left_px, bottom_px - top_px) / 5) AS size_px,
        from_edge(z, x, y) AS edge_px,
        in_zone(z, x, y) AS is_in,
        length_of(dx, dy) AS moved_px,
        -- At a zone's edge, an animal is hidden on the side that it was moving to.
        CASE
            WHEN edge_px >= size_px / 2 THEN is_in
            WHEN moved_px >= size_px / 10 THEN in_zone(z, x + dx / moved_px * size_px / 2, y + dy / moved_px * size_px / 2)
        END AS leads_in
    FROM sightings
    JOIN zones AS z USING (clip)
),
weighed AS (
    SELECT
        clip,
        track,
        start_frame,
        end_frame,
        zone,
        any_value(outline) AS outline,
        any_value(unseen_s) AS unseen_s,
        max(if(is_in, 0, edge_px)) AS apart_px,
        bool_or(is_in OR edge_px <= size_px) AS nearby,
        bool_and(shelter AND (is_in OR edge_px <= size_px))
            AND (count(*) = 2 OR NOT bool_or(may_be_renamed)) AS shelters,
        CASE WHEN count(leads_in) = 2 AND min(leads_in) = max(leads_in)
            AND length_of(max(x) - min(x), max(y) - min(y)) <= 2 * max(size_px)
        THEN min(leads_in) END AS stays_in
    FROM judged
    GROUP BY clip, track, start_frame, end_frame, zone
),
compared AS (
    SELECT
        *,
        arg_min(outline, (apart_px, zone)) FILTER (shelters) OVER absence AS refuge,
        bool_or(stays_in) OVER absence OR count(stays_in) OVER absence = count(*) OVER absence AS has_stayed,
        bool_or(shelters AND apart_px = 0) OVER absence AS is_within_shelter
    FROM weighed
    WINDOW absence AS (PARTITION BY clip, track, start_frame ORDER BY zone ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING)
),
placed AS (
    SELECT
        clip,
        track,
        start_frame,
        end_frame,
        zone,
        CASE
            -- An animal in a shelter is also in any zone that encloses the shelter.
            WHEN refuge IS NOT NULL THEN zone = refuge.zone OR (
                outline.left_px <= refuge.left_px AND outline.right_px >= refuge.right_px
                AND outline.top_px <= refuge.top_px AND outline.bottom_px >= refuge.bottom_px
                AND in_zone(outline, (refuge.left_px + refuge.right_px) / 2, (refuge.top_px + refuge.bottom_px) / 2)
            )
            WHEN has_stayed THEN coalesce(stays_in, false)
        END AS inside,
        nearby
    FROM compared
    JOIN hiding_settings USING (clip)
    WHERE is_within_shelter OR lasts(unseen_s, hiding_s)
)
SELECT clip, track, start_frame, end_frame, unnest(verdicts, recursive := true)
FROM (
    SELECT
        clip,
        track,
        start_frame,
        end_frame,
        list({zone: zone, inside: inside, nearby: nearby})
            || [{zone: 'elsewhere', inside: NOT bool_or(inside), nearby: NOT bool_or(nearby)}] AS verdicts
    FROM placed
    GROUP BY clip, track, start_frame, end_frame
)
