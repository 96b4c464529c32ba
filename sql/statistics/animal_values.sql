-- A row per group, animal and metric: the observations behind `group_summary`, and the dots to plot.
-- Choose a column of `metadata.csv` with `WHERE factor = …`. An animal that was tested on two days is in each day's group.
--   factor, level  As in `track_groups`.
--   animal         As in `track_animals`. For contact, the group's animals that share a recording are one, such as `m1 + m2`.
--   zone, metric   As in `metric_values`.
--   value          The mean over the animal's recordings in this group, of the mean over its tracks in each.
--   tracks         How many tracks that is.
--   clips          The keys of those recordings.
WITH grouped AS (FROM with_groups('metric_values'))
FROM by_animal('grouped')
