tracking:
  count: 2
  max_gap_s: 0.5
  smoothing: 1.5
  mixing: {attachment: 4}
flow: {cell_px: 16}
arena: {rectangle: [0, 0, 320, 240]}
zones:
  left: {rectangle: [0, 0, 160, 240]}
  centre: {circle: [160, 120, 70]}
  corner: {polygon: [[160, 0], [320, 0], [320, 240]]}
px_per_mm: 2
analysis:
  immobile_speed: 5 mm/s
  contact_distance: 30 px
  dwell_s: 0.1
  bin_s: 0.2
evaluation: {pck_alphas: [0.05, 0.1], wrong_px: 15}
ingestion: {schedule: 0 2 * * *, timezone: Europe/Paris, settle_s: 5}
recordings:
  day 1:
    tracking: {repair: false}
  "*_pixels.mp4":
    detector: {model: models/mice.model, candidates: 4}
