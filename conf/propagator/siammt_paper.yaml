# SiamMT with SiamFC's constants: no zoom, no motion prior, no second exemplar, and no lost targets.
defaults:
  - siammt

weights: null
object_pixels: null
scale_penalty: 0.9745
scale_rate: 0.59
centre_penalty: 0.854 # a window influence of 0.176
recent_share: 0
erratic_above: 0
speed_rate: 0
lose_below: 0
find_above: 0
max_overlap: 1
